package witness

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"go.yaml.in/yaml/v3"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// The Azure Service Operator's tests keep replies of the real AKS. The module is read but not imported, so go.sum does not pin it.
const (
	recordingsModule = "github.com/Azure/azure-service-operator/v2@v2.23.0"
	recordingsSum    = "h1:IIOOnfIYsEB228Zo19aX/5h+UERAkw1HEABT5/je+Yw="
)

type recording struct {
	Request  struct{ Method, URL string }
	Response struct {
		Code int
		Body string
	}
}

// kind is such as "GET agentPools".
func (r recording) kind() string {
	parsed, _ := url.Parse(r.Request.URL)
	return r.Request.Method + " " + path.Base(path.Dir(parsed.Path))
}

func readRecordings(t *testing.T) (all []recording) {
	module := download(t, recordingsModule)
	if module.Sum != recordingsSum {
		t.Fatalf("%s has the checksum %s, want %s", recordingsModule, module.Sum, recordingsSum)
	}
	files, err := filepath.Glob(filepath.Join(module.Dir, "internal/controllers/recordings/Test_AKS_ManagedCluster_*_CRUD.yaml"))
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		var cassette struct{ Interactions []recording }
		must(t, yaml.Unmarshal(text, &cassette))
		all = append(all, cassette.Interactions...)
	}
	return all
}

func TestRealAKSRepliesAreReadAsMicrosoftReadsThem(t *testing.T) {
	t.Parallel()
	checks := map[string]func(*cloudtest.Bench, []byte, *lastPut){
		"GET managedClusters": checkRecordedCluster,
		"GET agentPools":      checkRecordedPool,
	}
	replayed := map[string]int{}
	for _, recorded := range readRecordings(t) {
		check := checks[recorded.kind()]
		if check == nil || recorded.Response.Code != http.StatusOK {
			continue
		}
		replayed[recorded.kind()]++
		cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			body := []byte(recorded.Response.Body)
			check(b, body, answerAllWith(b, body))
		})
	}
	t.Log("replayed:", replayed)
	if len(replayed) != len(checks) {
		t.Errorf("found only %v", replayed)
	}
}

type lastPut struct {
	tag  string
	body []byte
}

func answerAllWith(b *cloudtest.Bench, body []byte) *lastPut {
	put := &lastPut{}
	b.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		if request.Method == http.MethodPut {
			put.tag = request.Header.Get("If-Match")
			put.body, _ = io.ReadAll(request.Body)
		}
		return respond(request, http.StatusOK, http.Header{}, body), nil
	})
	b.Reopen()
	return put
}

func countOf(n *int32) model.Count {
	if n == nil {
		return model.Count{}
	}
	return model.Known(int(*n))
}

func checkRecordedCluster(b *cloudtest.Bench, body []byte, _ *lastPut) {
	var theirs sdk.ManagedCluster
	b.Must(json.Unmarshal(body, &theirs))
	known := model.Cluster{ID: model.ClusterID(*theirs.ID), Name: *theirs.Name}
	for _, profile := range theirs.Properties.AgentPoolProfiles {
		pool, err := b.Client.ReadPool(b.T.Context(), model.Pool{Name: *profile.Name, Cluster: known})
		b.Must(err)
		succeeded := *theirs.Properties.ProvisioningState == "Succeeded"
		cloudtest.Equal(b, "the cluster is ready", pool.Cluster.State == model.StateReady, succeeded)
		cloudtest.Equal(b, "the cluster's version", string(pool.Cluster.Version), ptr.Deref(theirs.Properties.CurrentKubernetesVersion, ""))
		cloudtest.Equal(b, "unknown state", pool.Unrecognized, "")
		cloudtest.Equal(b, "desired", pool.Desired, countOf(profile.Count))
		cloudtest.Equal(b, "minimum", pool.Min, countOf(profile.MinCount))
		cloudtest.Equal(b, "version", string(pool.Version), ptr.Deref(profile.CurrentOrchestratorVersion, ""))
		cloudtest.Equal(b, "image", pool.Image, ptr.Deref(profile.NodeImageVersion, ""))
		cloudtest.Equal(b, "machine type", pool.MachineType, *profile.VMSize)
		cloudtest.Equal(b, "OS", pool.ImageType, string(ptr.Deref(profile.OSSKU, "")))
	}
}

// checkRecordedPool gives a real pool a new version. The PUT must change nothing else, and carry the eTag if there is one.
func checkRecordedPool(b *cloudtest.Bench, body []byte, put *lastPut) {
	var theirs sdk.AgentPool
	b.Must(json.Unmarshal(body, &theirs))
	p := theirs.Properties
	pool := model.Pool{
		ID: model.PoolID(*theirs.ID), Name: *theirs.Name, Autoscaling: model.SwitchOf(ptr.Deref(p.EnableAutoScaling, false)),
		Size: model.Size{Desired: countOf(p.Count)},
	}
	pool.Min, pool.Max = countOf(p.MinCount), countOf(p.MaxCount)
	b.Must(b.Client.Send(b.T.Context(), pool, cloudtest.Roll("1.99.0")))
	cloudtest.Equal(b, "If-Match", put.tag, ptr.Deref(p.ETag, ""))
	cloudtest.Equal(b, "the reply has an eTag", put.tag != "", strings.Contains(string(body), `"eTag"`))

	var want, sent map[string]any
	b.Must(json.Unmarshal(body, &want))
	b.Must(json.Unmarshal(put.body, &sent))
	want["properties"].(map[string]any)["orchestratorVersion"] = "1.99.0"
	if !reflect.DeepEqual(sent, want) {
		b.T.Errorf("sent %s\nfor %s", put.body, body)
	}
}
