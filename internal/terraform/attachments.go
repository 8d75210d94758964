package terraform

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// detachedZones lists the ids of the state's zone attachments that the
// configuration no longer declares.
func (m stateMatcher) detachedZones(instances []*eval.Instance, unread *unreadParts) []string {
	declared := map[*state.Resource]bool{}
	for _, instance := range instances {
		if instance.Type == catalog.ZoneAttachment {
			declared[m.state.At(instance.Address)] = true
		}
	}
	var ids []string
	for _, record := range m.state.Resources {
		if record.Type == catalog.ZoneAttachment && !declared[record] && !m.inUnreadPart(record, unread) {
			ids = append(ids, attachmentID(eval.BlockOf(record.Value())))
		}
	}
	return ids
}

// plannedDetachments lists the ids of the zone attachments that a plan destroys.
func plannedDetachments(plan *state.Plan) []string {
	var ids []string
	for _, change := range plan.Changes {
		if change.Type == catalog.ZoneAttachment && (change.Fate == tfmodel.FateDestroyed || change.Fate == tfmodel.FateReplaced) {
			ids = append(ids, attachmentID(eval.BlockOf(change.Before())))
		}
	}
	return ids
}

func attachmentID(attachment eval.Block) string {
	id := attachment.Attr("id")
	if text, _ := id.Text(); !id.Secret {
		return text
	}
	return ""
}

// dropZones gives each pool the zones that it loses with those attachments.
func dropZones(pools []tfmodel.Declared, attachments []string) {
	for _, id := range attachments {
		parts := strings.Split(id, "/")
		if len(parts) != 3 {
			continue
		}
		cluster, pool, zone := parts[0], parts[1], parts[2]
		for i := range pools {
			d := &pools[i]
			byName := pool == d.Name && slices.Contains([]string{d.ClusterName, string(d.ClusterID)}, cluster)
			if byName || (d.ID != "" && pool == string(d.ID)) {
				d.DetachedZones = append(d.DetachedZones, zone)
			}
		}
	}
}
