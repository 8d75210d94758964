package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// choice is a target as the cloud spells it, with the checks of its version.
type choice struct {
	target model.Target
	checks []model.Check
}

// UpgradeTargets returns what a pool that was just read can be upgraded to.
func (e *Engine) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	offer, err := e.Cloud.UpgradeTargets(ctx, pool)
	if err != nil {
		return offer, fmt.Errorf("reading the versions on offer for %s: %w", pool.Ref, err)
	}
	return offer, nil
}

// chooseTarget resolves what was asked for. controlPlane is the version that
// the control plane moves to first, if it does.
func (e *Engine) chooseTarget(ctx context.Context, pool model.Pool, asked model.Target, controlPlane model.Version) (choice, error) {
	can := e.Cloud.Capabilities(pool)
	switch {
	case asked.IsZero() || !record.ValidTarget(asked):
		return choice{}, errors.New("the target must be a version such as 1.31.4, an image or a launch template version")
	case asked.Image != "" && !can.Images:
		return choice{}, fmt.Errorf("%s cannot be given a node image by itself; upgrade it with --to VERSION", pool.Ref)
	case asked.TemplateVersion != "" && !can.Templates:
		return choice{}, fmt.Errorf("%s has no launch template to change; upgrade it with --to VERSION", pool.Ref)
	}
	offer, err := e.UpgradeTargets(ctx, pool)
	if err != nil {
		return choice{}, err
	}
	chosen := choice{target: asked}
	if asked.Version == "" {
		if asked.Image == model.LatestImage {
			chosen.target.Image = cmp.Or(offer.Image, asked.Image)
		}
		chosen.checks = []model.Check{model.Passed(model.CheckVersionUnavailable, fmt.Sprintf("the Kubernetes version stays at %s", pool.Version))}
		return chosen, nil
	}
	ceiling := cmp.Or(controlPlane, pool.Cluster.Version)
	ahead := func(v model.Version) bool {
		return Ahead(v, ceiling, can)
	}
	version, offered := pick(asked.Version, append([]model.Version{pool.Version}, offer.Pool...), ahead)
	chosen.target.Version = version
	chosen.checks = []model.Check{
		checkOffered(asked.Version, version, offered, pool.Version, offer.Pool),
		checkSkew(version, ceiling, ahead(version), pool),
	}
	return chosen, nil
}

// Ahead reports whether a pool at version would lead its control plane.
// Machines that we replace take the cloud's newest patch, which may.
func Ahead(version, controlPlane model.Version, can clouds.Capabilities) bool {
	return controlPlane.Valid() && (version.MinorsBehind(controlPlane) < 0 || (version.Compare(controlPlane) > 0 && !can.ClientReplacesNodes))
}

// pick returns the newest version on offer that asked can mean, preferring one
// that is not ahead. 1.31 can mean 1.31.4, but 1.31.4 cannot mean 1.31.
func pick(asked model.Version, offer []model.Version, ahead func(model.Version) bool) (model.Version, bool) {
	asked = model.Version(strings.TrimLeft(string(asked), "vV"))
	if slices.Contains(offer, asked) && len(asked.Parts()) > 2 {
		return asked, true
	}
	var best model.Version
	for _, version := range offer {
		if !version.Matches(asked) || len(version.Parts()) < len(asked.Parts()) {
			continue
		}
		if best == "" || (ahead(best) && !ahead(version)) || (ahead(best) == ahead(version) && version.Compare(best) > 0) {
			best = version
		}
	}
	return cmp.Or(best, asked), best != ""
}

func checkOffered(asked, version model.Version, offered bool, current model.Version, offer []model.Version) model.Check {
	if offered && version.Compare(current) >= 0 {
		return model.Passed(model.CheckVersionUnavailable, fmt.Sprintf("%s is on offer", version))
	}
	check := model.Failed(model.CheckVersionUnavailable, fmt.Sprintf("%s is not on offer", asked), "The cloud offers no newer version for it now.")
	if version.Compare(current) < 0 {
		check.Message = fmt.Sprintf("%s would be a downgrade from %s", asked, current)
	}
	if len(offer) > 0 {
		check.Remedy = "Choose one of: " + joinVersions(offer) + "."
	}
	check.Final = true
	return check
}

func checkSkew(version, controlPlane model.Version, ahead bool, pool model.Pool) model.Check {
	switch {
	case !controlPlane.Valid():
		return model.NotChecked(model.CheckVersionSkew, "the control plane's version is not known")
	case !ahead:
		return model.Passed(model.CheckVersionSkew, fmt.Sprintf("%s is not ahead of the control plane at %s", version, controlPlane))
	}
	remedy := fmt.Sprintf("Upgrade the control plane first: poolguard upgrade --cluster %s --to %s", model.ShellWord(clusterRef(pool)), version)
	check := model.Failed(model.CheckVersionSkew, fmt.Sprintf("%s is ahead of the control plane at %s", version, controlPlane), remedy)
	check.Final = true
	return check
}

// clusterRef is SOURCE/CLUSTER.
func clusterRef(pool model.Pool) string { return strings.TrimSuffix(pool.Ref, "/"+pool.Name) }

func joinVersions(versions []model.Version) string {
	const newest = 8
	words := make([]string, 0, newest)
	for _, version := range versions[max(0, len(versions)-newest):] {
		words = append(words, string(version))
	}
	return strings.Join(words, ", ")
}
