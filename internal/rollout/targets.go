package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// nextForControlPlane moves a control plane on from the version that its pools have just been levelled with.
func (w *worker) nextForControlPlane(ctx context.Context, found subject.State, step sequence.Step) (model.Target, error) {
	current := found.Pool.Version
	switch {
	case found.Pool.State == model.StateFailed:
		return model.Target{}, fmt.Errorf("the cloud reports its control plane as failed: %s", found.Pool.Cluster.StateDetail)
	case current != step.From || current.AtLeast(w.file.To):
		return model.Target{}, nil
	case len(w.listedPools()) == 0:
		return model.Target{}, errors.New("all of its pools were skipped or deleted, so the control plane's upgrade cannot be checked")
	}
	_, offered, err := w.engine.UpgradeTargets(ctx, w.cluster.SubjectOf(w.listedPools()[0]))
	if err != nil {
		return model.Target{}, err
	}
	version, err := w.choose(ctx, step.Target.Version, offered.ControlPlane, offered.ByFullName)
	return model.Target{Version: version}, err
}

// nextForAddon leaves the control plane where it is.
func (w *worker) nextForAddon(ctx context.Context, found subject.State, update addon.Update) (model.Target, error) {
	installed, err := w.engine.Source().ReadAddons(ctx, found.Pool.Cluster)
	isDue := func(one addon.Addon) bool { return one.Name == update.Name && one.Version.Compare(update.To) < 0 }
	if err != nil || !slices.ContainsFunc(installed, isDue) {
		return model.Target{}, err
	}
	return model.Target{Version: found.Pool.Version}, nil
}

func (w *worker) nextVersion(ctx context.Context, found subject.State, level model.Version) (model.Target, error) {
	pool := found.Pool
	if pool.Version.AtLeast(level) {
		// A roll that was cut short leaves the new version on the pool, and the old one on its nodes.
		own := model.Target{Version: pool.Version}
		reached, _, err := found.Reached(ctx, own)
		if err != nil || reached || pool.Version.MinorsBehind(level) < 0 {
			return model.Target{}, err
		}
		return own, nil
	}
	_, offered, err := w.engine.UpgradeTargets(ctx, pool)
	if err != nil {
		return model.Target{}, err
	}
	can := w.engine.Cloud.Capabilities(pool)
	isAhead := func(v model.Version) bool { return preflight.Ahead(v, pool.Cluster.Version, can) }
	versions := slices.DeleteFunc(slices.Clone(offered.Pool), isAhead)
	byFullName := slices.DeleteFunc(slices.Clone(offered.ByFullName), isAhead)
	version, err := w.choose(ctx, stepTowards(level, pool, versions), versions, byFullName)
	return w.withPinnedImage(pool, model.Target{Version: version}), err
}

// stepTowards returns level, or the newest minor version before it if the cloud offers only that now.
func stepTowards(level model.Version, pool model.Pool, offered []model.Version) model.Version {
	if slices.ContainsFunc(offered, level.Matches) || pool.Cluster.Version.MinorsBehind(level) > 0 {
		return level
	}
	for _, version := range slices.Backward(offered) {
		if version.MinorsBehind(level) > 0 && pool.Version.MinorsBehind(version) > 0 {
			return version.Minor()
		}
	}
	return level
}

// choose returns the offered version that wanted stands for: the one that the rollout's first
// member got if it is on offer, and else the newest. If there is none, preflight will say so.
func (w *worker) choose(ctx context.Context, wanted model.Version, offered, byFullName []model.Version) (model.Version, error) {
	defer w.run.lock()()
	matching := func(versions []model.Version) []model.Version {
		return slices.DeleteFunc(slices.Clone(versions), func(v model.Version) bool { return !v.Matches(wanted) })
	}
	offered, byFullName = matching(offered), matching(byFullName)
	if len(offered) == 0 {
		return wanted, nil
	}
	pins := slices.DeleteFunc(w.run.state().All(state.Pinned), func(pin state.Event) bool {
		return pin.Got.Image != "" || !pin.Got.Version.Matches(wanted)
	})
	chosen, isPinned := pinnedVersion(pins, w.cluster.Cloud, slices.Concat(offered, byFullName))
	chosen = cmp.Or(chosen, offered[len(offered)-1])
	if !isPinned && len(pins) > 0 && !chosen.Matches(pins[0].Got.Version) {
		message := fmt.Sprintf("%s is not on offer here, so it gets %s", pins[0].Got.Version, chosen)
		w.run.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: w.cluster.Ref, Message: message})
	}
	if slices.ContainsFunc(pins, func(pin state.Event) bool { return pin.Cloud == w.cluster.Cloud }) {
		return chosen, nil
	}
	return chosen, w.run.recordLocked(ctx, state.Event{Kind: state.Pinned, Cloud: w.cluster.Cloud, Got: model.Target{Version: chosen}})
}

// pinnedVersion prefers the very build that this cloud got before, and then the patch that any cloud got.
func pinnedVersion(pins []state.Event, cloud model.Cloud, offered []model.Version) (model.Version, bool) {
	for _, pin := range pins {
		if pin.Cloud == cloud && slices.Contains(offered, pin.Got.Version) {
			return pin.Got.Version, true
		}
	}
	for _, pin := range pins {
		patch := model.Version(pin.Got.Version.Short())
		for _, version := range slices.Backward(offered) {
			if len(patch.Parts()) > 2 && version.Short() == string(patch) {
				return version, true
			}
		}
	}
	return "", false
}

func (w *worker) nextImage(ctx context.Context, found subject.State) (model.Target, error) {
	member := w.cluster.Pools[slices.IndexFunc(w.cluster.Pools, func(pool state.Pool) bool { return pool.ID == found.Subject.Known.ID })]
	pool, latest := found.Pool, model.Target{Image: model.LatestImage}
	if hasNewImage(w.run.state(), pool, member) {
		return model.Target{}, nil
	}
	reached, _, err := found.Reached(ctx, latest)
	if err != nil || reached {
		return model.Target{}, err
	}
	_, offered, err := w.engine.UpgradeTargets(ctx, pool)
	if err != nil {
		return model.Target{}, err
	}
	defer w.run.lock()()
	err = w.pinImageLocked(ctx, pool, model.Target{Version: pool.Version, Image: offered.Image})
	target := w.withPinnedImage(pool, latest)
	if pin := imagePin(w.run.state(), pool, pool.Version); pin != "" && target.Image != pin {
		message := fmt.Sprintf("image %s is not on offer here, so it gets the newest", pin)
		w.run.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: pool.Ref, Message: message})
	}
	return target, err
}

// hasNewImage reports whether a pool has had its patch, although a still newer image may have come out since.
func hasNewImage(s *state.State, pool model.Pool, member state.Pool) bool {
	if pool.Image == "" || pool.State != model.StateReady {
		return false
	}
	pin := imagePin(s, pool, pool.Version)
	// The names of one family's images end in a date, and so sort by age.
	return pool.Image != member.Image || (len(pin) == len(pool.Image) && pool.Image >= pin)
}

// imagePin returns the image that the first pool of this kind got at a version, or "".
func imagePin(s *state.State, pool model.Pool, version model.Version) string {
	for _, pin := range s.All(state.Pinned) {
		if pin.Got.Image != "" && pin.Cloud == pool.Cloud && pin.ImageType == pool.ImageType && pin.Got.Version.Matches(version.Minor()) {
			return pin.Got.Image
		}
	}
	return ""
}

// withPinnedImage names the pinned image in a target, if the cloud takes that.
func (w *worker) withPinnedImage(pool model.Pool, target model.Target) model.Target {
	pinned := target
	pinned.Image = imagePin(w.run.state(), pool, cmp.Or(target.Version, pool.Version))
	if pinned.Image == "" || !w.engine.Cloud.Capabilities(pool).Images {
		return target
	}
	if _, err := w.engine.Cloud.Describe(pool, model.Write{Kind: model.WriteRoll, Target: pinned}); err != nil {
		return target
	}
	return pinned
}

func (w *worker) pinImageLocked(ctx context.Context, pool model.Pool, got model.Target) error {
	if got.Image == "" || !w.engine.Cloud.Capabilities(pool).Images || imagePin(w.run.state(), pool, got.Version) != "" {
		return nil
	}
	got = model.Target{Version: got.Version.Minor(), Image: got.Image}
	return w.run.recordLocked(ctx, state.Event{Kind: state.Pinned, Cloud: pool.Cloud, ImageType: pool.ImageType, Got: got})
}
