package eks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// owner is what has updates: a node group, an add-on, or with neither the cluster itself.
type owner struct {
	cluster      string
	group, addon *string
}

// updates returns a node group's updates, or with a nil group the cluster's own.
func (r *region) updates(ctx context.Context, cluster string, group *string) ([]types.Update, error) {
	return r.updatesOf(ctx, owner{cluster: cluster, group: group})
}

// updatesOf returns them oldest first. The list has only ids, in no promised order.
func (r *region) updatesOf(ctx context.Context, of owner) ([]types.Update, error) {
	cluster := of.cluster
	ids, err := collect(func(token *string) (page[string], error) {
		input := &sdk.ListUpdatesInput{Name: &cluster, NodegroupName: of.group, AddonName: of.addon, NextToken: token}
		out, err := r.eks.ListUpdates(ctx, input)
		if err != nil {
			return page[string]{}, err
		}
		return page[string]{items: out.UpdateIds, next: out.NextToken}, nil
	})
	if err != nil {
		return nil, r.explain("list updates in "+cluster, "eks:ListUpdates", err)
	}
	updates := make([]types.Update, len(ids))
	err = parallel.Each(ids, func(i int, id string) (err error) {
		updates[i], err = r.update(ctx, of, id)
		return err
	})
	slices.SortStableFunc(updates, func(a, b types.Update) int { return aws.ToTime(a.CreatedAt).Compare(aws.ToTime(b.CreatedAt)) })
	return updates, err
}

// updateKey names the owner too, so that a list that is another group's finds nothing in the cache.
type updateKey struct{ cluster, group, addon, id string }

func (r *region) update(ctx context.Context, of owner, id string) (types.Update, error) {
	cluster := of.cluster
	key := updateKey{cluster: cluster, group: aws.ToString(of.group), addon: aws.ToString(of.addon), id: id}
	if cached, known := r.finished.Load(key); known {
		return cached.(types.Update), nil
	}
	input := &sdk.DescribeUpdateInput{Name: &cluster, NodegroupName: of.group, AddonName: of.addon, UpdateId: &id}
	out, err := r.eks.DescribeUpdate(ctx, input)
	if err == nil {
		err = checkUpdate(out.Update)
	}
	if err == nil {
		err = cloudkit.SameObject(id, *out.Update.Id)
	}
	if err != nil && transport.ClassOf(classify(err)) == transport.NotFound {
		err = cloudkit.Unexpected("update %s is listed, but does not exist", id)
	}
	if err != nil {
		return types.Update{}, r.explain("read an update in "+cluster, "eks:DescribeUpdate", err)
	}
	if ended(*out.Update) {
		r.finished.Store(key, *out.Update)
	}
	return *out.Update, nil
}

// notServed reports whether the updates are denied, or the endpoint has no such
// call. The object's own status then has to do, and its read tells if it is gone.
func notServed(err error) bool {
	refusal, refused := errors.AsType[*transport.Error](err)
	return refused && (refusal.Class == transport.Denied || refusal.Status == http.StatusNotFound)
}

func inProgress(u types.Update) bool { return u.Status == types.UpdateStatusInProgress }

func isRoll(u types.Update) bool {
	return u.Type == types.UpdateTypeVersionUpdate || u.Type == types.UpdateTypeVersionRollback
}

func failed(u types.Update) bool {
	return u.Status == types.UpdateStatusFailed || u.Status == types.UpdateStatusCancelled
}

func ended(u types.Update) bool         { return failed(u) || u.Status == types.UpdateStatusSuccessful }
func unknownStatus(u types.Update) bool { return !ended(u) && !inProgress(u) }

func newest(updates []types.Update, wanted func(types.Update) bool) (types.Update, bool) {
	for _, update := range slices.Backward(updates) {
		if wanted(update) {
			return update, true
		}
	}
	return types.Update{}, false
}

func stateDuring(update types.Update) model.State {
	if isRoll(update) {
		return model.StateUpgrading
	}
	return model.StateBusy
}

func noteUpdates(pool *model.Pool, updates []types.Update) {
	if running, found := newest(updates, inProgress); found {
		pool.State, pool.StateDetail = stateDuring(running), string(running.Type)
	}
	if odd, found := newest(updates, unknownStatus); found {
		cloudkit.NoteUnknown(pool, "update status", string(odd.Status))
	}
}

// Progress asks the update itself: after a failure the group is ACTIVE again.
func (c *client) Progress(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	r, err := c.region(ctx, pool.Cluster.Region)
	if err != nil {
		return clouds.Progress{}, err
	}
	if target.Addon != "" {
		return r.addonProgress(ctx, pool.Cluster.Name, target)
	}
	updates, err := r.updates(ctx, pool.Cluster.Name, &pool.Name)
	if err != nil {
		return clouds.Progress{}, err
	}
	roll, _ := newest(updates, isRoll)
	progress := clouds.Progress{Roll: aws.ToString(roll.Id), State: clouds.RollIdle}
	switch {
	case inProgress(roll), pool.State == model.StateUpgrading: // the pool was read before the roll ended
		progress.State = clouds.RollRunning
	case failed(roll):
		progress.State, progress.Message = clouds.RollFailed, failure(roll)
	}
	if target.Image == model.LatestImage {
		target.Image, err = r.latestImage(ctx, pool.ImageType, versionFor(pool, target))
		if err != nil {
			return clouds.Progress{}, err
		}
	}
	progress.Reached = onTarget(pool, target) && progress.State == clouds.RollIdle && pool.Unrecognized == ""
	if !progress.Reached {
		progress.Outdated = cloudkit.Outdated(pool.Machines, progress.State == clouds.RollIdle)
	}
	return progress, nil
}

func onTarget(pool model.Pool, target model.Target) bool {
	versionIsInTemplate := pool.ImageType == customImage && target.TemplateVersion != ""
	return (target.Version == "" || pool.Version.Matches(target.Version) || versionIsInTemplate) &&
		(target.Image == "" || pool.Image == target.Image) &&
		(target.TemplateVersion == "" || pool.TemplateVersion == target.TemplateVersion)
}

func failure(update types.Update) string {
	reasons := []string{"the update ended as " + string(update.Status)}
	for _, detail := range update.Errors {
		reason := fmt.Sprintf("%s: %s %s", detail.ErrorCode, aws.ToString(detail.ErrorMessage), strings.Join(detail.ResourceIds, ", "))
		reasons = append(reasons, strings.TrimSpace(reason))
	}
	return strings.Join(reasons, "; ")
}
