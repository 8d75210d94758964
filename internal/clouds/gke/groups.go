package gke

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// group is an instance group manager: one zone of one pool.
type group struct {
	SelfLink, InstanceTemplate string
	TargetSize                 int
	Status                     struct{ IsStable bool }
}

// groups holds managers by groupPath.
type groups map[string]group

// groupPath is projects/P/zones/Z/instanceGroupManagers/NAME. Only this part of
// a URL from the API is used, so that the token goes to no other host.
func groupPath(link string) string {
	_, rest, _ := strings.Cut(link, "/projects/")
	return "projects/" + strings.Replace(rest, "/instanceGroups/", "/instanceGroupManagers/", 1)
}

func zoneOf(link string) string { return path.Base(path.Dir(path.Dir(link))) }

// projectGroups reads all of a project's managers in as few requests as it can.
func (c *client) projectGroups(ctx context.Context, project string) (groups, error) {
	found := groups{}
	for query := (url.Values{"returnPartialSuccess": {"true"}}); ; {
		var page struct {
			Items         map[string]struct{ InstanceGroupManagers []group }
			NextPageToken string
		}
		if err := c.compute.Get(ctx, c.computeURL+"projects/"+url.PathEscape(project)+"/aggregated/instanceGroupManagers?"+query.Encode(), &page); err != nil {
			return nil, c.explain("read the instance groups", "compute.instanceGroupManagers.list", err)
		}
		for _, zone := range page.Items {
			for _, g := range zone.InstanceGroupManagers {
				found[groupPath(g.SelfLink)] = g
			}
		}
		if page.NextPageToken == "" {
			return found, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

// poolGroups skips a manager that is gone, as one is at the end of a blue-green roll.
func (c *client) poolGroups(ctx context.Context, links []string) (groups, error) {
	read := make([]*group, len(links))
	err := parallel.Each(links, func(i int, link string) error {
		return c.groupError(c.compute.Get(ctx, c.computeURL+groupPath(link), &read[i]))
	})
	found := groups{}
	for i, g := range read {
		if g != nil {
			found[groupPath(links[i])] = *g
		}
	}
	return found, err
}

func (c *client) groupError(err error) error {
	if transport.ClassOf(err) == transport.NotFound {
		return nil
	}
	return c.explain("read the instance groups", "compute.instanceGroupManagers.get", err)
}

type instance struct {
	Instance, InstanceStatus, CurrentAction string
	Version                                 struct{ InstanceTemplate string }
}

// instances returns the instances of each link's manager.
func (c *client) instances(ctx context.Context, links []string) ([][]instance, error) {
	found := make([][]instance, len(links))
	return found, parallel.Each(links, func(i int, link string) error {
		for query := (url.Values{}); ; {
			var page struct {
				ManagedInstances []instance
				NextPageToken    string
			}
			call := cloudkit.Call{Method: http.MethodPost, URL: c.computeURL + groupPath(link) + "/listManagedInstances?" + query.Encode()}
			err := c.compute.Do(transport.Reading(ctx), call, &page)
			if found[i] = append(found[i], page.ManagedInstances...); err != nil || page.NextPageToken == "" {
				return c.groupError(err)
			}
			query.Set("pageToken", page.NextPageToken)
		}
	})
}

func toMachines(links []string, instances [][]instance, managers groups) []model.Machine {
	machines := []model.Machine{}
	for i, link := range links {
		for _, vm := range instances[i] {
			name, template := path.Base(vm.Instance), vm.Version.InstanceTemplate
			machines = append(machines, model.Machine{
				ID: name, Name: name, Zone: zoneOf(link), State: vm.state(),
				Stale: template != "" && template != managers[groupPath(link)].InstanceTemplate,
			})
		}
	}
	return machines
}

func (vm instance) state() model.MachineState {
	switch {
	case vm.CurrentAction == "DELETING", vm.CurrentAction == "ABANDONING":
		return model.MachineLeaving
	case vm.InstanceStatus == "RUNNING":
		return model.MachineRunning
	}
	return model.MachineStarting
}
