package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// versionsShown is how many of the newest versions a remedy lists.
const versionsShown = 8

// PoolVersion resolves the version that was asked for a pool, and checks it.
// controlPlane is the version that the control plane will have by then.
func PoolVersion(
	asked model.Version, pool model.Pool, available []model.Version, controlPlane model.Version, can clouds.Capabilities,
) (model.Version, []model.Check) {
	ahead := func(v model.Version) bool { return Ahead(v, controlPlane, can) }
	version, found := pick(asked, append([]model.Version{pool.Version}, available...), ahead)
	return version, []model.Check{
		checkAvailable(asked, version, found, pool.Version, available),
		checkSkew(version, controlPlane, pool, can),
	}
}

// ControlPlaneVersion resolves the version that was asked for a control plane, and checks it.
func ControlPlaneVersion(asked, current model.Version, available []model.Version) (model.Version, model.Check) {
	version, found := pick(asked, append([]model.Version{current}, available...), func(model.Version) bool { return false })
	return version, checkAvailable(asked, version, found, current, available)
}

// Ahead reports whether a pool at version would lead its control plane.
// Machines that we replace take the cloud's newest patch, which may.
func Ahead(version, controlPlane model.Version, can clouds.Capabilities) bool {
	if !controlPlane.Valid() {
		return false
	}
	return version.MinorsBehind(controlPlane) < 0 || (version.Compare(controlPlane) > 0 && !can.ClientReplacesNodes)
}

// pick returns the newest available version that asked can mean, preferring one
// that is not ahead. 1.31 can mean 1.31.4, but 1.31.4 cannot mean 1.31.
func pick(asked model.Version, available []model.Version, ahead func(model.Version) bool) (model.Version, bool) {
	asked = model.Version(strings.TrimLeft(string(asked), "vV"))
	if slices.Contains(available, asked) && len(asked.Parts()) > 2 {
		return asked, true
	}
	var best model.Version
	for _, version := range available {
		if !version.Matches(asked) || len(version.Parts()) < len(asked.Parts()) {
			continue
		}
		if best == "" || (ahead(best) && !ahead(version)) || (ahead(best) == ahead(version) && version.Compare(best) > 0) {
			best = version
		}
	}
	return cmp.Or(best, asked), best != ""
}

func checkAvailable(asked, version model.Version, found bool, current model.Version, available []model.Version) model.Check {
	if found && version.Compare(current) >= 0 {
		return model.Passed(model.CheckVersionUnavailable, fmt.Sprintf("%s is on offer", version))
	}
	message := fmt.Sprintf("%s is not on offer", asked)
	check := model.Refused(model.CheckVersionUnavailable, message, "The cloud offers no newer version for it now.")
	if version.Compare(current) < 0 {
		check.Message = fmt.Sprintf("%s would be a downgrade from %s", asked, current)
	}
	var newest []string
	for _, version := range available[max(0, len(available)-versionsShown):] {
		newest = append(newest, string(version))
	}
	if len(newest) > 0 {
		check.Remedy = "Choose one of: " + strings.Join(newest, ", ") + "."
	}
	return check
}

func checkSkew(version, controlPlane model.Version, pool model.Pool, can clouds.Capabilities) model.Check {
	if !controlPlane.Valid() {
		return model.NotChecked(model.CheckVersionSkew, "the control plane's version is not known")
	}
	if !Ahead(version, controlPlane, can) {
		return model.Passed(model.CheckVersionSkew, fmt.Sprintf("%s is not ahead of the control plane at %s", version, controlPlane))
	}
	return model.Refused(model.CheckVersionSkew, fmt.Sprintf("%s is ahead of the control plane at %s", version, controlPlane),
		"Upgrade the control plane first"+howToUpgradeControlPlane(pool, version))
}

func howToUpgradeControlPlane(pool model.Pool, version model.Version) string {
	if pool.Cluster.Management != "" {
		return ", in its management cluster."
	}
	cluster := model.ShellWord(strings.TrimSuffix(pool.Ref, "/"+pool.Name))
	return fmt.Sprintf(": %s upgrade --cluster %s --to %s", model.Program, cluster, version)
}

// FinalVersion checks a version that a control plane can reach only after its move to next, which cannot be undone.
func FinalVersion(final, next model.Version, catalog []model.Version) []model.Check {
	if next.MinorsBehind(final) <= 0 {
		return nil
	}
	if catalog == nil {
		return []model.Check{model.Failed(model.CheckVersionUnconfirmed,
			fmt.Sprintf("the cloud tells only the next step, %s, so it is not known that it has %s", next, final),
			"Look it up. If accepted, the control plane moves as far as the cloud lets it, which cannot be undone.")}
	}
	sorted := slices.SortedFunc(slices.Values(catalog), model.Version.Compare)
	newer := slices.DeleteFunc(sorted, func(version model.Version) bool { return version.Compare(next) < 0 })
	_, check := ControlPlaneVersion(final, next, newer)
	if check.Status == model.CheckPassed {
		return nil
	}
	return []model.Check{check}
}
