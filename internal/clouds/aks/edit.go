package aks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// changes are properties to set, or with a nil value to leave out.
type changes map[string]any

// document is a whole resource as JSON, so that fields which we do not know survive a PUT.
type document map[string]any

func (d document) properties() map[string]any {
	properties, _ := d["properties"].(map[string]any)
	return properties
}

// eTag is among a pool's properties, and beside a cluster's.
func (d document) eTag() string {
	beside, _ := d["eTag"].(string)
	among, _ := d.properties()["eTag"].(string)
	return cmp.Or(beside, among)
}

// putPool sends the count back as it finds it, so it goes on only if that is
// still the count that the write was worked out for.
func (c *client) putPool(pool model.Pool, edit changes) cloudkit.Request {
	check := func(text []byte) error {
		var now poolResource
		err := cloudkit.Decode(text, &now)
		if err = cmp.Or(err, cloudkit.SameObject(string(pool.ID), now.ID), now.pool().check()); err != nil {
			return err
		}
		fresh := toPool(pool.Cluster, now.pool())
		bounds, _ := fresh.Bounds()
		if fresh.Desired != pool.Desired || !pool.HasBounds(bounds) {
			return cloudkit.Changed(pool)
		}
		return nil
	}
	send := func(ctx context.Context) error {
		return c.explain("change pool "+pool.Name, "agentPools/read and agentPools/write", c.edit(ctx, string(pool.ID), edit, check))
	}
	return cloudkit.Request{Line: cloudkit.Line("PUT agentPools/"+pool.Name+", as read but for", edit), Send: send}
}

func (c *client) putCluster(cluster model.Cluster, edit changes) cloudkit.Request {
	check := func(text []byte) error {
		var now managedCluster
		err := cloudkit.Decode(text, &now)
		return cmp.Or(err, cloudkit.SameObject(string(cluster.ID), now.ID), now.check())
	}
	send := func(ctx context.Context) error {
		return c.explain("upgrade cluster "+cluster.Name, "write", c.edit(ctx, string(cluster.ID), edit, check))
	}
	return cloudkit.Request{Line: cloudkit.Line("PUT managedClusters/"+cluster.Name+", as read but for", edit), Send: send}
}

// edit puts a whole resource back with a few properties changed.
func (c *client) edit(ctx context.Context, id string, edit changes, check func([]byte) error) error {
	body, err := cloudkit.ReadTwice(ctx, path.Base(id), func(ctx context.Context) (document, error) {
		return c.readEdited(ctx, id, edit, check)
	})
	if err != nil {
		return err
	}
	call := cloudkit.Call{Method: http.MethodPut, URL: c.url(id), Header: http.Header{}, Body: body}
	if tag := body.eTag(); tag != "" {
		call.Header.Set("If-Match", tag)
	}
	var answer struct{ ID string }
	err = c.rest.Do(ctx, call, &answer)
	return cmp.Or(err, cloudkit.SameObject(id, answer.ID))
}

func (c *client) readEdited(ctx context.Context, id string, edit changes, check func([]byte) error) (document, error) {
	var text []byte
	if err := c.rest.Get(ctx, c.url(id), &text); err != nil {
		return nil, err
	}
	if err := check(text); err != nil {
		return nil, err
	}
	var whole document
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // a float would round large numbers
	if decoder.Decode(&whole) != nil || whole.properties() == nil {
		return nil, cloudkit.ErrNotTheAPI
	}
	for name, value := range edit {
		whole.properties()[name] = value
		if value == nil {
			delete(whole.properties(), name)
		}
	}
	return whole, nil
}
