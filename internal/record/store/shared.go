package store

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// Shared is a record as a dashboard finds it in a cluster.
type Shared struct {
	// Record is nil if Damage is set.
	Record *record.Record
	Damage error
	// Abort is that of its last upgrade, if any.
	Abort *model.Abort
	// Driven means that the record is open and its Lease is being renewed.
	Driven bool
	// LastSeen is when its Lease was last renewed, or zero.
	LastSeen time.Time
}

// InCluster returns all the records that a cluster holds.
func InCluster(ctx context.Context, client *kube.Client, cluster model.ClusterID) (map[record.Key]Shared, error) {
	configMaps, err := client.OwnConfigMaps(ctx)
	if err != nil {
		return nil, err
	}
	found := make(map[record.Key]Shared, len(configMaps))
	for _, configMap := range configMaps {
		key := record.Key(configMap.Name)
		var shared Shared
		shared.Record, shared.Damage = decodeCopy(configMap.Data[copyKey], key, cluster)
		if shared.Record != nil {
			shared.Abort = shared.Record.LastAbort()
			shared.Record.Past = nil // a dashboard shows none, and would hold those of every pool
		}
		if shared.Record.Open() {
			lease, _ := client.Lease(ctx, configMap.Name) // one that cannot be read shows no driver
			backup, err := decodeCopy(lease.Record, key, cluster)
			if err == nil && backup.Supersedes(shared.Record) {
				shared.Record = backup
			}
			shared.LastSeen = lease.Renewed
			shared.Driven = shared.Record.Open() && remaining(lease) > 0
		}
		found[key] = shared
	}
	return found, nil
}
