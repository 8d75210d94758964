package witness

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/IBM-Cloud/bluemix-go/api/container/containerv2"
	sdk "github.com/IBM-Cloud/container-services-go-sdk/kubernetesserviceapiv1"
	"github.com/IBM/go-sdk-core/v5/core"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

// callIBM makes the call that an exchange names with IBM's generated client, and returns what that decodes.
// It sets each option that we mean to send; only the names are compared.
func callIBM(api *sdk.KubernetesServiceApiV1, exchange cloudtest.Exchange) (result any, err error) {
	some := new("some")
	switch exchange.Call {
	case "versions":
		result, _, err = api.GetVersions(&sdk.GetVersionsOptions{})
	case "vpc/getClusters":
		result, _, err = api.VpcGetClusters(&sdk.VpcGetClustersOptions{Provider: some})
	case "classic/getClusters":
		result, _, err = api.ClassicGetClusters(&sdk.ClassicGetClustersOptions{})
	case "getCluster":
		result, _, err = api.GetCluster(&sdk.GetClusterOptions{Cluster: some})
	case "getWorkerPools":
		result, _, err = api.GetWorkerPools1(&sdk.GetWorkerPools1Options{Cluster: some})
	case "getWorkerPool":
		result, _, err = api.GetWorkerPool(&sdk.GetWorkerPoolOptions{Cluster: some, Workerpool: some})
	case "getWorkers":
		result, _, err = api.GetWorkers1(&sdk.GetWorkers1Options{Cluster: some, ShowDeleted: some})
	case "addons":
		result, _, err = api.GetClusterAddons(api.NewGetClusterAddonsOptions(pathPart(exchange, 3)))
	case "applyRBACAndGetKubeconfig":
		_, err = api.ApplyRBACAndGetKubeconfig(&sdk.ApplyRBACAndGetKubeconfigOptions{XAuthRefreshToken: some, Cluster: some, Format: some})
	case "updateMaster":
		_, err = api.V2UpdateMaster(&sdk.V2UpdateMasterOptions{Cluster: some, Version: some, Force: new(false)})
	case "resizeWorkerPool":
		_, err = api.V2ResizeWorkerPool(&sdk.V2ResizeWorkerPoolOptions{Cluster: some, Workerpool: some, Size: new(int64(1))})
	case "replaceWorker":
		_, err = api.VpcReplaceWorker(&sdk.VpcReplaceWorkerOptions{Cluster: some, WorkerID: some, Update: new(true)})
	case "updateWorker":
		options := api.NewUpdateClusterWorkerOptions(pathPart(exchange, 3), pathPart(exchange, 5))
		_, err = api.UpdateClusterWorker(options.SetAction("update"))
	}
	return result, err
}

// ibmWitness has two sources: the generated client, which dates from 2024, and the one under IBM's Terraform provider.
type ibmWitness struct {
	// clustersSource is the latter's code. It has getRBACStatus only in an unexported function.
	clustersSource string
}

func (w ibmWitness) check(exchange cloudtest.Exchange) []error {
	switch exchange.Call {
	case "token":
		return nil // IBM's own authenticator sends and decodes it
	case "getRBACStatus":
		return w.checkRBACStatus(exchange)
	}
	network := &replay{exchange: exchange}
	options := &sdk.KubernetesServiceApiV1Options{URL: "https://ibm.invalid", Authenticator: &core.NoAuthAuthenticator{}}
	api, err := sdk.NewKubernetesServiceApiV1(options)
	if err != nil {
		return []error{err}
	}
	api.Service.SetHTTPClient(&http.Client{Transport: network})
	problems := network.compareCalls(callIBM(api, exchange))
	switch exchange.Call {
	case "replaceWorker":
		problems = append(problems, decodeStrictly[containerv2.ReplaceWorker](exchange.Payload)...)
	case "resizeWorkerPool":
		problems = append(problems, decodeStrictly[containerv2.ResizeWorkerPoolReq](exchange.Payload)...)
	}
	return problems
}

func (w ibmWitness) checkRBACStatus(exchange cloudtest.Exchange) (problems []error) {
	wanted := []string{`"` + exchange.Request.URL.Path + `"`}
	if succeeded(exchange) {
		for name := range payloadAs[map[string]any](cloudtest.Exchange{Payload: exchange.Reply}) {
			wanted = append(wanted, `json:"`+name+`"`)
		}
	}
	for _, text := range wanted {
		if !strings.Contains(w.clustersSource, text) {
			problems = append(problems, errors.New("bluemix-go has no "+text))
		}
	}
	return problems
}

func TestIBMAgreesWithItsClients(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile(filepath.Join(download(t, "github.com/IBM-Cloud/bluemix-go").Dir, "api/container/containerv2/clusters.go"))
	must(t, err)
	witness := ibmWitness{clustersSource: string(source)}.check
	t.Run("VPC", func(t *testing.T) {
		runSuite(t, "ibm-vpc", witness,
			mistake{"replaceWorker", "workerID", "workerId"},
			mistake{"replaceWorker", "/v2/vpc/", "/v2/"},
			mistake{"getWorkerPool", "autobalanceEnabled", "autoBalanceEnabled"},
			mistake{"getWorkers", "showDeleted", "showdeleted"},
			mistake{"getRBACStatus", "synchronized", "synchronised"},
		)
	})
	t.Run("classic", func(t *testing.T) {
		runSuite(t, "ibm-classic", witness, mistake{"updateWorker", "/workers/", "/worker/"})
	})
}
