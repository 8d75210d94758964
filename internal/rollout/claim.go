package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// homeOf returns the cluster that holds the rollout's Lease: the first member that is not skipped.
// Every operator must choose the same one, so one that is down is not passed over.
func homeOf(view *View) state.Cluster {
	clusters := view.State.Clusters()
	i := slices.IndexFunc(clusters, func(c state.Cluster) bool { return !view.spares(c.Ref) })
	return clusters[max(i, 0)]
}

// Hold keeps every run out until release is called. The context that it returns ends if the Lease is lost.
func (r *Rollout) Hold(ctx context.Context, view *View) (held context.Context, release func(), err error) {
	run := r.newRunner(view, Options{})
	held, err = run.takeClaim(ctx, run.listed.withOwnContext(homeOf(view)))
	return held, func() { run.claim.Release(held) }, err
}

// takeClaim takes the rollout's lock and Lease. The context that it returns ends if the Lease is lost.
func (r *runner) takeClaim(ctx context.Context, home state.Cluster) (context.Context, error) {
	proven, unreachable := r.connectToRecords(ctx, home)
	if errors.Is(unreachable, model.ErrWrongCluster) {
		return nil, unreachable
	}
	stores := store.Stores{
		Local:   r.rollout.Local,
		Subject: record.Subject{Cloud: "rollout", Cluster: model.Cluster{ID: model.ClusterID(r.rollout.key())}},
		Connect: func(ctx context.Context) (*kube.Client, error) {
			if unreachable != nil {
				return nil, unreachable
			}
			client, err := r.rollout.Backend.Engine(home.Source).Clusters.RecordsClient(ctx, home.Identity)
			if err != nil {
				return nil, err
			}
			return client, refuseOtherServer(client, proven)
		},
	}
	claim, held, err := stores.Claim(ctx, r.rollout.Operator)
	if err != nil {
		return nil, fmt.Errorf("rollout %s: %w", r.file.Name, err)
	}
	isDenied := unreachable == nil && transport.ClassOf(claim.LeaseErr) == transport.Denied
	mayGoOn := isDenied || r.file.Accepts(model.CheckClusterUnreachable)
	if claim.LeaseErr != nil && !mayGoOn {
		claim.Release(ctx)
		return nil, transport.Errorf(transport.Unavailable, "the rollout's Lease in %s cannot be taken: %v; "+
			"restore access, accept cluster-unreachable in the file, or run `%s`",
			home.Ref, claim.LeaseErr, r.rollout.command("--skip", home.Ref))
	}
	if claim.LeaseErr != nil {
		r.emitf(EventNotice, "", "the rollout's Lease in %s cannot be taken (%v), so a colleague could run it at the same time",
			home.Ref, claim.LeaseErr)
	}
	r.claim = claim
	return held, nil
}

// confirmClaim renews the Lease, and waits out an outage of its cluster for a while. The caller holds the lock.
func (r *runner) confirmClaim(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := r.claim.Confirm(ctx)
		switch {
		case err == nil, errors.Is(err, store.ErrTakenOver):
			return err
		case r.file.Accepts(model.CheckClusterUnreachable):
			return nil
		case attempt == maxAttempts:
			return transport.Errorf(transport.Unavailable, "the rollout's Lease cannot be renewed: %v", err)
		}
		if err := transport.Sleep(ctx, r.rollout.Refresh); err != nil {
			return err
		}
	}
}

// refuseOtherServer lets a new login take effect, as long as it leads to the same address.
func refuseOtherServer(client, proven *kube.Client) error {
	if client.Address == proven.Address {
		return nil
	}
	return fmt.Errorf("%w: the kubeconfig now leads to %s, and not to %s", model.ErrWrongCluster, client.Address, proven.Address)
}
