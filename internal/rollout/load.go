package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// stateField is the ConfigMap's key.
	stateField = "rollout.json"
	// listAttempts allows one error beside the two lists that are needed.
	listAttempts = 3
)

// loadState merges this machine's copy with those of the clusters that a selector could reach. It leaves State nil if there is none.
func (r *Rollout) loadState(ctx context.Context, view *View) error {
	texts, err := r.Local.ReadRollouts()
	local := r.sortCopies(texts)
	if err := cmp.Or(err, local.damage); err != nil {
		return fmt.Errorf("this machine's state of the rollout, rollouts/%s.json in the state folder, cannot be used: %w; "+
			"move it away to go on from the clusters' copies", r.key(), err)
	}
	clusters := slices.DeleteFunc(slices.Clone(view.Snapshot.Clusters), func(cluster *fleet.Cluster) bool {
		reaches := func(stage spec.Stage) bool {
			return couldReach(stage, model.Pool{Source: cluster.Source, Cloud: cluster.Cloud}, cluster.Ref)
		}
		return cluster.Cloud == kube.Cloud || !slices.ContainsFunc(r.File.Stages, reaches)
	})
	found, errs := make([]copies, len(clusters)), make([]error, len(clusters))
	_ = parallel.Each(clusters, func(i int, cluster *fleet.Cluster) error { // errs keeps each error
		found[i], errs[i] = r.readCopiesOf(ctx, cluster)
		return nil
	})

	view.State, view.unread = local.own, map[string]error{}
	namesakes := local.namesakes
	for i, cluster := range clusters {
		if errors.Is(found[i].damage, record.ErrNewerFormat) {
			return fmt.Errorf("the rollout's state in %s cannot be used: %w", cluster.Ref, found[i].damage)
		}
		if found[i].own != nil {
			view.State = state.Merge(view.State, found[i].own.TrustedFrom(cluster.Ref))
		}
		namesakes = append(namesakes, found[i].namesakes...)
	}
	for i, cluster := range clusters {
		problem := cmp.Or(errs[i], found[i].damage)
		if problem == nil {
			continue
		}
		view.Warnings = append(view.Warnings, fmt.Sprintf("the rollout's state in %s cannot be read: %v", cluster.Ref, problem))
		if errs[i] != nil || view.State == nil { // a sound copy replaces a damaged one
			view.unread[cluster.Ref] = problem
		}
	}
	if view.State != nil {
		r.dropImpossibleControlPlanes(view)
		return nil
	}
	return r.refuseUnfinished(namesakes)
}

// copies is what one place holds under the rollout's name.
type copies struct {
	own *state.State
	// damage is why there is no own, although something is stored under its key.
	damage error
	// namesakes have another target.
	namesakes []*state.State
}

func (r *Rollout) sortCopies(texts map[record.Key][]byte) (found copies) {
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasPrefix(string(key), string(r.key())) {
			own, err := r.decode(texts[key])
			found.own, found.damage = state.Merge(found.own, own), cmp.Or(found.damage, err)
			continue
		}
		other, err := state.Decode(texts[key])
		if err == nil && other.Name == r.File.Name {
			found.namesakes = append(found.namesakes, other)
		}
	}
	return found
}

func (r *Rollout) readCopiesOf(ctx context.Context, cluster *fleet.Cluster) (copies, error) {
	connector := r.Backend.Engine(cluster.Source).Clusters
	if cluster.Management == "" && !cluster.Answered {
		return copies{}, errors.New(cluster.Error)
	}
	client, err := connector.RecordsClient(ctx, cluster.Cluster)
	if err != nil {
		return copies{}, err
	}
	found, err := r.listCopies(ctx, client)
	if err != nil || found.own != nil || cluster.Management == "" || !cluster.Answered {
		return found, err
	}
	// Version 1 of the state was kept in the workload cluster.
	client, err = connector.Client(ctx, cluster.Cluster)
	if err == nil {
		earlier, _ := r.listCopies(ctx, client) // a login that cannot read one has written none
		found.own = earlier.own
	}
	return found, nil
}

// listCopies lists twice, since one reply may lack something.
func (r *Rollout) listCopies(ctx context.Context, client *kube.Client) (copies, error) {
	var lists []copies
	var problem error
	for attempt := 0; attempt < listAttempts && len(lists) < 2; attempt++ {
		stored, err := client.RolloutConfigMaps(ctx)
		if err != nil {
			problem = err
			continue
		}
		texts := map[record.Key][]byte{}
		for _, configMap := range stored {
			texts[record.Key(configMap.Name)] = []byte(configMap.Data[stateField])
		}
		lists = append(lists, r.sortCopies(texts))
	}
	if len(lists) < 2 {
		return copies{}, problem
	}
	found := copies{own: state.Merge(lists[0].own, lists[1].own), namesakes: slices.Concat(lists[0].namesakes, lists[1].namesakes)}
	if found.own == nil {
		found.damage = cmp.Or(lists[0].damage, lists[1].damage)
	}
	return found, nil
}

// refuseUnfinished keeps an edit of the target from starting anew, without the skips and the failures so far.
func (r *Rollout) refuseUnfinished(namesakes []*state.State) error {
	byTarget := map[model.Target]*state.State{}
	for _, other := range namesakes {
		byTarget[other.Target] = state.Merge(byTarget[other.Target], other)
	}
	for _, other := range namesakes {
		if !byTarget[other.Target].IsFinished() {
			return spec.NewMistake("rollout %s to %s, which %s began on %s, is not finished, and %s would start anew without its skips; "+
				"restore the target, or give this rollout a new `name`",
				other.Name, other.Target, other.Operator, other.Started.Local().Format(time.DateOnly), r.File.Target())
		}
	}
	return nil
}

// Unread returns an error if a member's copy of the state is not known, since a skip or a failure may be only there.
func (v *View) Unread() error {
	if v.File.Accepts(model.CheckClusterUnreachable) {
		return nil
	}
	for _, cluster := range v.State.Clusters() {
		problem := v.unread[cluster.Ref]
		if silence := v.whySilent(cluster.Source); silence != "" && problem == nil {
			problem = errors.New("source " + cluster.Source + " did not answer: " + silence)
		}
		if problem != nil && !v.spares(cluster.Ref) {
			return transport.Errorf(transport.Unavailable, "the rollout's state in %s cannot be read, "+
				"so a skip or an abort could be missed: %v; restore access, run `%s`, or accept %s",
				cluster.Ref, problem, RunCommand(v.File, "--skip", cluster.Ref), model.CheckClusterUnreachable)
		}
	}
	return nil
}

// whySilent is "" for a source that has answered in full.
func (v *View) whySilent(name string) string {
	for _, source := range v.Snapshot.Sources {
		if source.Name == name {
			return source.Error
		}
	}
	return ""
}

func (r *Rollout) decode(text []byte) (*state.State, error) {
	found, err := state.Decode(text)
	if err != nil {
		return nil, err
	}
	if found.Name != r.File.Name || found.Target != r.File.Target() || found.Started.IsZero() {
		return nil, errors.New("it belongs to another rollout")
	}
	return found, nil
}

// dropImpossibleControlPlanes mends a state of version 1, which could have one of Cluster API's among its members.
func (r *Rollout) dropImpossibleControlPlanes(view *View) {
	for _, stage := range view.State.Stages {
		for i, cluster := range stage.Clusters {
			isKnown := func(source model.SourceStatus) bool { return source.Name == cluster.Source }
			if cluster.ControlPlane && slices.ContainsFunc(view.Snapshot.Sources, isKnown) {
				stage.Clusters[i].ControlPlane = r.hasControlPlanes(cluster.Source)
			}
		}
	}
}
