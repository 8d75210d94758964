package gke

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// group is an instance group manager: one zone of one pool.
type group struct {
	SelfLink, InstanceTemplate, BaseInstanceName string
	TargetSize                                   model.Count
	Status                                       struct{ IsStable bool }
}

func (g group) check() error {
	return cloudkit.Fields{"selfLink": g.SelfLink != "", "targetSize": g.TargetSize.IsKnown()}.Require("an instance group")
}

// groups holds managers by groupPath.
type groups map[string]group

// groupPath is projects/P/zones/Z/instanceGroupManagers/NAME. Only this part of
// a URL from the API is used, so that the token goes to no other host.
func groupPath(link string) string {
	_, rest, _ := strings.Cut(link, "/projects/")
	return "projects/" + strings.Replace(rest, "/instanceGroups/", "/instanceGroupManagers/", 1)
}

// zoneAndName leaves out the project, which a link may give by id or by number.
func zoneAndName(link string) string { return zoneOf(link) + "/" + path.Base(link) }

func zoneOf(link string) string { return path.Base(path.Dir(path.Dir(link))) }

// projectGroups reads all of a project's managers in as few requests as it can.
func (c *client) projectGroups(ctx context.Context, project string) (groups, error) {
	found := groups{}
	list := c.computeURL + "projects/" + url.PathEscape(project) + "/aggregated/instanceGroupManagers?"
	err := cloudkit.Pages(func(token string) (string, error) {
		var page struct {
			Items         map[string]struct{ InstanceGroupManagers []group }
			NextPageToken string
		}
		err := c.compute.Get(ctx, list+pageQuery(token), &page)
		for _, zone := range page.Items {
			for _, manager := range zone.InstanceGroupManagers {
				if manager.check() == nil { // without it, its pool's size is unknown
					found[groupPath(manager.SelfLink)] = manager
				}
			}
		}
		return page.NextPageToken, err
	})
	if err != nil {
		return nil, c.explain("read the instance groups", "compute.instanceGroupManagers.list", err)
	}
	return found, nil
}

func pageQuery(token string) string {
	if token == "" {
		return ""
	}
	return "pageToken=" + url.QueryEscape(token)
}

// poolGroups skips a manager that is gone, as one is at the end of a blue-green roll.
func (c *client) poolGroups(ctx context.Context, links []string) (groups, error) {
	read := make([]*group, len(links))
	err := parallel.Each(links, func(i int, link string) error {
		var manager group
		err := c.compute.Get(ctx, c.computeURL+groupPath(link), &manager)
		err = cmp.Or(err, manager.check(), cloudkit.SameObject(zoneAndName(link), zoneAndName(manager.SelfLink)))
		if err == nil {
			read[i] = &manager
		}
		return c.groupError(err)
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
		list := c.computeURL + groupPath(link) + "/listManagedInstances?"
		return c.groupError(cloudkit.Pages(func(token string) (string, error) {
			var page struct {
				ManagedInstances []instance
				NextPageToken    string
			}
			call := cloudkit.Call{Method: http.MethodPost, URL: list + pageQuery(token)}
			err := c.compute.Do(transport.Reading(ctx), call, &page)
			found[i] = append(found[i], page.ManagedInstances...)
			return page.NextPageToken, err
		}))
	})
}

// checkInstances compares each list with its manager, since a list does not name it.
// A manager lists an instance from the moment that it means to create it.
func checkInstances(links []string, instances [][]instance, managers groups) error {
	for i, link := range links {
		manager := managers[groupPath(link)]
		if len(instances[i]) == 0 && manager.TargetSize.Or(0) > 0 {
			return cloudkit.Unexpected("instance group %s has a size, but its list of instances is empty", path.Base(link))
		}
		for _, vm := range instances[i] {
			if err := vm.check(link, manager); err != nil {
				return err
			}
		}
	}
	return nil
}

func (vm instance) check(link string, manager group) error {
	name := path.Base(vm.Instance)
	err := cloudkit.Fields{
		"instance": vm.Instance != "", "currentAction": vm.CurrentAction != "",
		"instanceStatus": vm.InstanceStatus != "" || vm.CurrentAction != "NONE",
	}.Require("an instance of " + path.Base(link))
	if err == nil && (zoneOf(vm.Instance) != zoneOf(link) || !strings.HasPrefix(name, manager.BaseInstanceName)) {
		return cloudkit.Unexpected("instance %s is not in group %s", name, path.Base(link))
	}
	return err
}

func toMachines(links []string, instances [][]instance, managers groups) []model.Machine {
	machines := []model.Machine{}
	for i, link := range links {
		for _, vm := range instances[i] {
			name, template := path.Base(vm.Instance), vm.Version.InstanceTemplate
			machines = append(machines, model.Machine{
				ID: name, Name: name, Zone: zoneOf(link), State: vm.state(), StateDetail: cmp.Or(vm.InstanceStatus, vm.CurrentAction),
				Stale: template != "" && template != cmp.Or(managers[groupPath(link)].InstanceTemplate, template),
			})
		}
	}
	return machines
}

// notRunning are the other values of instanceStatus. A group starts or recreates such an instance.
var notRunning = []string{
	"", "PENDING", "PROVISIONING", "STAGING", "REPAIRING", "DEPROVISIONING",
	"PENDING_STOP", "STOPPING", "STOPPED", "SUSPENDING", "SUSPENDED", "TERMINATED",
}

func (vm instance) state() model.MachineState {
	switch {
	case vm.CurrentAction == "DELETING", vm.CurrentAction == "ABANDONING":
		return model.MachineLeaving
	case vm.InstanceStatus == "RUNNING":
		return model.MachineRunning
	case slices.Contains(notRunning, vm.InstanceStatus):
		return model.MachineStarting
	}
	return model.MachineUnknown
}
