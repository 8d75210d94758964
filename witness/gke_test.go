package witness

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
)

// discovery is Google's description of one API.
type discovery struct {
	resource
	ServicePath string
	Parameters  map[string]schema
	Schemas     map[string]schema
}

type resource struct {
	Resources map[string]resource
	Methods   map[string]method
}

type method struct {
	HTTPMethod, FlatPath string
	Parameters           map[string]schema
	Request, Response    schema
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type                        string
	Enum                        []string
	Deprecated                  bool
	Properties                  map[string]schema
	Items, AdditionalProperties *schema
}

func readDiscovery(t *testing.T, api string) *discovery {
	text, err := os.ReadFile(filepath.Join(download(t, "google.golang.org/api").Dir, api, "v1", api+"-api.json"))
	must(t, err)
	var document discovery
	must(t, json.Unmarshal(text, &document))
	return &document
}

// method finds a method by a name such as projects.locations.clusters.get.
func (r resource) method(name string) (method, bool) {
	first, rest, nested := strings.Cut(name, ".")
	if nested {
		return r.Resources[first].method(rest)
	}
	found, ok := r.Methods[name]
	return found, ok
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func (d *discovery) checkExchange(name string, exchange cloudtest.Exchange) (problems []error) {
	method, found := d.method(name)
	if !found {
		return unknownCall(exchange)
	}
	request := exchange.Request
	path := "/" + d.ServicePath + method.FlatPath
	pattern := regexp.MustCompile("^" + pathParameter.ReplaceAllString(path, "[^/:]+") + "$")
	if request.Method != method.HTTPMethod || !pattern.MatchString(request.URL.Path) {
		sent := request.Method + " " + request.URL.Path
		problems = append(problems, fmt.Errorf("we send %s, and Google has %s %s", sent, method.HTTPMethod, path))
	}
	parameters := maps.Clone(d.Parameters)
	maps.Copy(parameters, method.Parameters)
	for key := range request.URL.Query() {
		if parameter, known := parameters[key]; !known || parameter.Deprecated {
			problems = append(problems, fmt.Errorf("the query parameter %s is unknown or deprecated", key))
		}
	}
	problems = append(problems, d.checkBody("request", exchange.Payload, method.Request)...)
	if succeeded(exchange) {
		problems = append(problems, d.checkBody("reply", exchange.Reply, method.Response)...)
	}
	return problems
}

func (d *discovery) checkBody(name string, body []byte, want schema) []error {
	if len(body) == 0 {
		return nil
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return []error{err}
	}
	return d.checkValue(name, value, want)
}

// deprecatedButRead holds the deprecated fields that the client reads beside their successors.
var deprecatedButRead = regexp.MustCompile(`conditions\[\]\.code$`)

func (d *discovery) checkValue(path string, value any, want schema) (problems []error) {
	if want.Deprecated && !deprecatedButRead.MatchString(path) {
		return []error{fmt.Errorf("%s is deprecated", path)}
	}
	if want.Ref != "" {
		want = d.Schemas[want.Ref]
	}
	if !fitsType(value, want.Type) {
		return []error{fmt.Errorf("%s is %T, and Google has %q", path, value, want.Type)}
	}
	switch value := value.(type) {
	case string:
		if want.Enum != nil && !slices.Contains(want.Enum, value) {
			return []error{fmt.Errorf("%s is %q, which is not among %v", path, value, want.Enum)}
		}
	case []any:
		for _, item := range value {
			problems = append(problems, d.checkValue(path+"[]", item, *want.Items)...)
		}
	case map[string]any:
		for name, field := range value {
			problems = append(problems, d.checkField(path, name, field, want)...)
		}
	}
	return problems
}

func (d *discovery) checkField(path, name string, value any, parent schema) []error {
	if want, known := parent.Properties[name]; known {
		return d.checkValue(path+"."+name, value, want)
	}
	if parent.AdditionalProperties != nil {
		return d.checkValue(path+".*", value, *parent.AdditionalProperties)
	}
	return []error{fmt.Errorf("the vendor has no field %s.%s", path, name)}
}

func fitsType(value any, name string) bool {
	switch value.(type) {
	case string:
		return name == "string"
	case bool:
		return name == "boolean"
	case float64:
		return name == "integer" || name == "number"
	case []any:
		return name == "array"
	}
	return name == "object"
}

func TestGKEAgreesWithTheDiscoveryDocuments(t *testing.T) {
	t.Parallel()
	container := readDiscovery(t, "container")
	compute := readDiscovery(t, "compute")
	witness := func(exchange cloudtest.Exchange) []error {
		switch {
		case strings.HasPrefix(exchange.Request.URL.Path, "/compute/"):
			return compute.checkExchange(exchange.Call, exchange)
		case strings.HasPrefix(exchange.Call, "nodePools."):
			return container.checkExchange("projects.locations.clusters."+exchange.Call, exchange)
		}
		return container.checkExchange("projects.locations."+exchange.Call, exchange)
	}
	runSuite(t, "gke", witness,
		mistake{"instanceGroupManagers.get", "targetSize", "targetsize"},
		mistake{"instanceGroupManagers.listManagedInstances", "/listManagedInstances", "/listInstances"},
		mistake{"instanceGroupManagers.deleteInstances", `"instances"`, `"instance"`},
		mistake{"instanceGroupManagers.listErrors", "instanceActionDetails", "actionDetails"},
		mistake{"instanceGroupManagers.listErrors", `"CREATING"`, `"CREATE"`},
		mistake{"nodePools.setAutoscaling", "maxNodeCount", "maxNodesCount"},
		mistake{"subnetworks.get", "totalFreeIp", "totalFreeIps"},
		mistake{"clusters.get", `"RUNNING"`, `"READY"`},
	)
}

func TestEveryGKEStateAndStrategyIsKnown(t *testing.T) {
	t.Parallel()
	schemas := readDiscovery(t, "container").Schemas
	for _, field := range []struct{ schema, name, call, simulated string }{
		{"Cluster", "status", "clusters.get", `"status":"RUNNING"}`},
		{"NodePool", "status", "clusters.get", `"status":"RUNNING",`},
		{"UpgradeSettings", "strategy", "clusters.get", `"strategy":"SURGE"`},
		{"Operation", "status", "operations.list", `"status":"DONE"`},
	} {
		for _, value := range append(schemas[field.schema].Properties[field.name].Enum, "SIDEWAYS") {
			cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
				b.Apply(model.Write{Kind: model.WriteSize, Bounds: b.Truth().Bounds}) // so that there is an operation
				b.Rewrite(field.call, field.simulated, regexp.MustCompile(`[A-Z]+`).ReplaceAllString(field.simulated, value))
				unknown := value == "SIDEWAYS" || value == "STATUS_UNSPECIFIED"
				quoted := strings.Contains(b.Read().Unrecognized, value)
				cloudtest.Equal(b, field.schema+" "+value+" is reported as unknown", quoted, unknown)
			})
		}
	}
}
