package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Version is a Kubernetes version as a cloud spells it: 1.31, 1.31.4,
// v1.31.4-eks-2d5f260, 1.31.4-gke.1256000 or 1.35.8_1530. Empty is unknown.
type Version string

// A build number counts only where it is ordered: -gke.N and _N, not a commit hash.
var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,6})(?:(?:-gke\.|_)(\d{1,9}))?)?(?:$|[-+_ ])`)

// Parts returns major, minor, and where they are given patch and build. It is
// nil for text that is not a version.
func (v Version) Parts() []int {
	match := versionPattern.FindStringSubmatch(string(v))
	if match == nil {
		return nil
	}
	parts := make([]int, 0, 4)
	for _, digits := range match[1:] {
		n, err := strconv.Atoi(digits)
		if err != nil {
			break
		}
		parts = append(parts, n)
	}
	return parts
}

// Valid reports whether v can be compared.
func (v Version) Valid() bool { return v.Parts() != nil }

// Compare orders two versions by the parts that both give, so 1.31 equals
// 1.31.4. A version that is not valid sorts first.
func (v Version) Compare(other Version) int {
	a, b := v.Parts(), other.Parts()
	shared := min(len(a), len(b))
	if shared == 0 {
		return cmp.Compare(len(a), len(b))
	}
	return slices.Compare(a[:shared], b[:shared])
}

// Matches reports whether both are versions and agree as far as both go.
func (v Version) Matches(other Version) bool {
	return v.Valid() && other.Valid() && v.Compare(other) == 0
}

// MinorsBehind returns by how many minor versions v trails other: negative if
// it leads, 0 if either is not valid.
func (v Version) MinorsBehind(other Version) int {
	a, b := v.Parts(), other.Parts()
	if a == nil || b == nil {
		return 0
	}
	return (b[0]-a[0])*100 + b[1] - a[1]
}

// Short drops the leading v and any vendor suffix.
func (v Version) Short() string {
	parts := v.Parts()
	if parts == nil {
		return string(v)
	}
	words := make([]string, 0, 3)
	for _, n := range parts[:min(len(parts), 3)] {
		words = append(words, strconv.Itoa(n))
	}
	return strings.Join(words, ".")
}

// Minor keeps only major and minor. Text that is not a version stays as it is.
func (v Version) Minor() Version {
	if parts := v.Parts(); parts != nil {
		return Version(strconv.Itoa(parts[0]) + "." + strconv.Itoa(parts[1]))
	}
	return v
}

// Behind reports whether a kubelet at v is older than target. A platform with
// version numbers of its own, such as OpenShift, cannot be compared.
func (v Version) Behind(target Version) bool {
	have, want := v.Parts(), target.Parts()
	return have != nil && want != nil && have[0] == want[0] && v.Compare(target) < 0
}

// PlusMinors returns the minor version so many after v, which must be valid.
func (v Version) PlusMinors(n int) Version {
	parts := v.Parts()
	return Version(fmt.Sprintf("%d.%d", parts[0], parts[1]+n))
}

// AtLeast counts any patch of a minor version as that version. It is false of a version that is not valid.
func (v Version) AtLeast(wanted Version) bool { return v.Valid() && v.Compare(wanted) >= 0 }
