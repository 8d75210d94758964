package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// share makes r the record that the cluster is to have, and tries once to put it there.
func (c *Claim) share(ctx context.Context, r *record.Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A copy that could not be read may be a colleague's, so it is never replaced.
	if c.lease == nil || c.View.Unreachable != nil {
		return nil
	}
	c.text, c.copied = string(text), false
	// The Lease is written every few seconds, so its backup goes without the past runs.
	brief := *r
	brief.Past = nil
	backup, _ := json.Marshal(brief) // the whole record has just been marshalled
	c.lease.setBackup(string(backup))
	if err := c.flush(ctx); errors.Is(err, ErrTakenOver) {
		return err
	}
	return nil
}

// Behind reports whether the cluster lacks the newest record, and has not refused it.
func (c *Claim) Behind() bool { return !c.copied && c.CopyErr == nil }

// RepairCopy writes the ConfigMap again if someone deleted or changed it, or if
// an earlier write failed. lost reports the first two, and err why it is not back.
func (c *Claim) RepairCopy(ctx context.Context) (lost bool, err error) {
	if c.text != "" && c.copied {
		stored, err := c.readConfigMap(ctx)
		if err != nil || stored.ResourceVersion == c.resourceVersion {
			return false, nil // an outage is no sign of a loss
		}
		c.resourceVersion = stored.ResourceVersion
		lost = stored.Data[copyKey] != c.text
		c.copied = !lost
	}
	return lost, c.flush(ctx)
}

// flush writes the ConfigMap if it is behind. Two refusals in a row set CopyErr.
func (c *Claim) flush(ctx context.Context) error {
	if c.copied {
		return nil
	}
	if !c.Fresh() {
		if err := c.lease.renew(ctx); err != nil {
			return err
		}
	}
	first := c.put(ctx)
	if first == nil || transport.IsOutage(first) || (isRefusal(first) && c.CopyErr != nil) {
		return first
	}
	// The write may have taken effect, or the copy changed under us. Only the Lease tells a colleague from damage.
	stored, err := c.readConfigMap(ctx)
	if err != nil && !isRefusal(err) {
		return err
	}
	if stored.Data[copyKey] == c.text {
		c.markCopied(stored.ResourceVersion)
		return nil
	}
	if err == nil {
		c.resourceVersion = stored.ResourceVersion
	}
	if err := c.lease.renew(ctx); err != nil {
		return err
	}
	second := c.put(ctx)
	if isRefusal(first) && isRefusal(second) {
		c.CopyErr = second
	}
	return second
}

func (c *Claim) put(ctx context.Context) error {
	client, err := c.stores.Connect(ctx)
	if err != nil {
		return err
	}
	version, err := client.PutOwnConfigMap(ctx, clouds.ConfigMap{
		Name: string(c.stores.Subject.Key()), ResourceVersion: c.resourceVersion, Data: map[string]string{copyKey: c.text},
	})
	if err == nil {
		c.markCopied(version)
	}
	return err
}

func (c *Claim) markCopied(resourceVersion string) {
	c.resourceVersion, c.copied, c.CopyErr = resourceVersion, true, nil
}

// readConfigMap returns the zero ConfigMap if there is none.
func (c *Claim) readConfigMap(ctx context.Context) (clouds.ConfigMap, error) {
	client, err := c.stores.Connect(ctx)
	if err != nil {
		return clouds.ConfigMap{}, err
	}
	stored, err := client.ConfigMap(ctx, string(c.stores.Subject.Key()))
	if transport.ClassOf(err) == transport.NotFound {
		return clouds.ConfigMap{}, nil
	}
	return stored, err
}
