package eks

import (
	"cmp"
	"context"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// releaseParameter is the public SSM parameter that names an image's newest release.
func releaseParameter(imageType string, version model.Version) string {
	family, flavour, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(imageType), "arm_64", "arm64"), "_")
	arch := "x86_64"
	if strings.HasPrefix(flavour, "arm64") {
		arch = "arm64"
	}
	flavour = strings.TrimPrefix(strings.TrimPrefix(flavour, arch), "_")
	optimized := "/aws/service/eks/optimized-ami/" + string(version) + "/amazon-linux-"
	switch family {
	case "al2023":
		return optimized + "2023/" + arch + "/" + flavour + "/recommended/release_version"
	case "al2":
		return optimized + strings.TrimRight("2-"+flavour+strings.TrimPrefix(arch, "x86_64"), "-") + "/recommended/release_version"
	case "bottlerocket":
		variant := strings.TrimRight(string(version)+"-"+strings.ReplaceAll(flavour, "_", "-"), "-")
		return "/aws/service/bottlerocket/aws-k8s-" + variant + "/" + arch + "/latest/image_version"
	}
	return ""
}

func (r *region) newestRelease(imageType string, version model.Version) cloudkit.Lookup[string, string] {
	parameter := releaseParameter(imageType, version)
	return cloudkit.Lookup[string, string]{Key: r.name + parameter, Fetch: func(ctx context.Context) (string, error) {
		if parameter == "" {
			return "", cloudkit.Unsupported("AWS does not publish the newest release of %s images", imageType)
		}
		name, err := r.parameter(ctx, parameter)
		return name, cloudkit.Advice{transport.Denied: "allow ssm:GetParameter"}.Explain("look up the newest node image", err)
	}}
}

func (r *region) latestImage(ctx context.Context, imageType string, version model.Version) (string, error) {
	return r.releases.Get(ctx, r.newestRelease(imageType, version))
}

// compareReleases orders releases such as 1.33.5-20251103: by version, and then by date.
func compareReleases(a, b string) int {
	return cmp.Or(model.Version(a).Compare(model.Version(b)), strings.Compare(a, b))
}

// newerImage is empty if there is none, or if that is not known.
func (r *region) newerImage(ctx context.Context, pool model.Pool) string {
	latest := r.releases.GetBestEffort(ctx, r.newestRelease(pool.ImageType, pool.Version))
	if pool.Image == "" || compareReleases(latest, pool.Image) <= 0 {
		return ""
	}
	return latest
}

func (r *region) parameter(ctx context.Context, name string) (string, error) {
	var answer struct{ Parameter struct{ Name, Value string } }
	err := r.readJSON(ctx, ssm, "AmazonSSM.GetParameter", struct{ Name string }{name}, &answer)
	value := answer.Parameter.Value
	required := cloudkit.Fields{"Value": value != ""}
	return value, cmp.Or(err, cloudkit.SameObject(name, answer.Parameter.Name), required.Require("the parameter"))
}
