package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// ErrNewerFormat means that a later poolguard wrote the record.
var ErrNewerFormat = errors.New("a newer poolguard wrote it; upgrade poolguard")

var plainValue = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9._+-]{0,127}$`)

// Decode reads one record and refuses any that no run could have written.
func Decode(text []byte) (*Record, error) {
	var header struct{ Version int }
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, errors.New("it is not valid JSON")
	}
	if header.Version > FormatVersion {
		return nil, fmt.Errorf("it has format version %d: %w", header.Version, ErrNewerFormat)
	}
	var record Record
	err := json.Unmarshal(text, &record)
	if err == nil && header.Version == 1 {
		err = record.migrateVersion1(text)
	}
	if err != nil {
		return nil, fmt.Errorf("it does not have the form of a record: %w", err)
	}
	if err := record.validate(); err != nil {
		return nil, err
	}
	return &record, nil
}

func (r *Record) validate() error {
	shape, isKnown := shapes[r.Kind]
	switch {
	case r.Version < 1 || !plainValue.MatchString(r.Run):
		return errors.New("it has no format version or no run id")
	case !isKnown:
		return errors.New("its kind is not known")
	case r.Cluster.ID == "" || !slices.Contains(shape.subjects, r.Type) || (r.Type == model.SubjectControlPlane) != (r.Pool == ""):
		return errors.New("it does not say what it is about")
	case !shape.allowsPhase(r):
		return errors.New("its phase does not fit its kind")
	case shape.hasTarget == r.Target.IsZero() || !ValidTarget(r.Target):
		return errors.New("its target is not a version or an image")
	case !sizes(r.Hold, r.Headroom, r.Missing, r.SizeToRestore, r.PoolsDone) || r.PoolsDone > len(r.Pools):
		return errors.New("one of its counts is out of range")
	case !r.hasPossibleVersions():
		return errors.New("its add-on updates are impossible")
	case !r.hasPossibleNodes():
		return errors.New("its nodes do not fit its kind")
	case !sizes(r.Saved.Min, r.Saved.Max) || r.Saved.Min > r.Saved.Max || (r.Saved.Policy != "" && !plainValue.MatchString(r.Saved.Policy)):
		return errors.New("its saved bounds are impossible")
	}
	return nil
}

// ValidTarget reports whether a target holds only plain values, fit for a record.
func ValidTarget(target model.Target) bool {
	for _, value := range []string{string(target.Version), target.Image, target.TemplateVersion, target.MachineTemplate} {
		if value != "" && !plainValue.MatchString(value) {
			return false
		}
	}
	return target.Version == "" || target.Version.Valid()
}

func sizes(counts ...int) bool {
	return !slices.ContainsFunc(counts, func(n int) bool { return n < 0 || n > model.MostNodes })
}
