package witness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

// callIONOS makes the call that an exchange names with the SDK, and returns what the SDK decodes.
func callIONOS(client *sdk.APIClient, exchange cloudtest.Exchange) (result any, err error) {
	ctx, api := context.Background(), client.KubernetesApi
	cluster, pool := pathPart(exchange, 4), pathPart(exchange, 6)
	switch exchange.Call {
	case "ContractsGet":
		result, _, err = client.ContractResourcesApi.ContractsGet(ctx).Execute()
	case "RequestsGet":
		result, _, err = client.RequestsApi.RequestsGet(ctx).Limit(1).FilterUrl("pool").FilterCreatedAfter("time").Execute()
	case "K8sGet":
		result, _, err = api.K8sGet(ctx).Execute()
	case "K8sFindByClusterId":
		result, _, err = api.K8sFindByClusterId(ctx, cluster).Execute()
	case "K8sKubeconfigGet":
		_, _, _ = api.K8sKubeconfigGet(ctx, cluster).Execute() // the reply is YAML, for which the SDK has no type
	case "K8sNodepoolsGet":
		result, _, err = api.K8sNodepoolsGet(ctx, cluster).Execute()
	case "K8sNodepoolsFindById":
		result, _, err = api.K8sNodepoolsFindById(ctx, cluster, pool).Execute()
	case "K8sNodepoolsNodesGet":
		result, _, err = api.K8sNodepoolsNodesGet(ctx, cluster, pool).Execute()
	case "K8sNodepoolsNodesDelete":
		_, err = api.K8sNodepoolsNodesDelete(ctx, cluster, pool, pathPart(exchange, 8)).Execute()
	case "K8sPut":
		result, _, err = api.K8sPut(ctx, cluster).KubernetesCluster(payloadAs[sdk.KubernetesClusterForPut](exchange)).Execute()
	case "K8sNodepoolsPut":
		body := payloadAs[sdk.KubernetesNodePoolForPut](exchange)
		result, _, err = api.K8sNodepoolsPut(ctx, cluster, pool).KubernetesNodePool(body).Execute()
	}
	return result, err
}

// payloadAs decodes our request into a vendor's type. What does not fit is lost, which the comparison of requests then shows.
func payloadAs[T any](exchange cloudtest.Exchange) T {
	var body T
	_ = json.Unmarshal(exchange.Payload, &body)
	return body
}

func ionosWitness(exchange cloudtest.Exchange) []error {
	network := &replay{exchange: exchange}
	settings := sdk.NewConfiguration("", "", "token", "https://ionos.invalid")
	settings.SetDepth(1)
	settings.MaxRetries, settings.MaxWaitTime = 1, 0
	settings.HTTPClient = &http.Client{Transport: network}
	problems := network.compareCalls(callIONOS(sdk.NewAPIClient(settings), exchange))
	if !succeeded(exchange) {
		problems = append(problems, decodeStrictly[sdk.Error](exchange.Reply)...)
	}
	if exchange.Call == "K8sPut" {
		problems = append(problems, clusterFieldsLeftOut(exchange)...)
	}
	return problems
}

// clusterFieldsLeftOut wants every field in a cluster's PUT, since IONOS may clear those that are left out.
func clusterFieldsLeftOut(exchange cloudtest.Exchange) (problems []error) {
	sent := payloadAs[struct{ Properties map[string]any }](exchange).Properties
	for field := range reflect.TypeFor[sdk.KubernetesClusterPropertiesForPut]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if sent[name] == nil {
			problems = append(problems, fmt.Errorf("the request leaves out %s", name))
		}
	}
	return problems
}

func TestIONOSAgreesWithItsSDK(t *testing.T) {
	t.Parallel()
	runSuite(t, "ionos", ionosWitness,
		mistake{"K8sNodepoolsFindById", "autoScaling", "autoscaling"},
		mistake{"RequestsGet", "requestStatus", "status"},
		mistake{"ContractsGet", "coresProvisioned", "coresInUse"},
		mistake{"K8sNodepoolsPut", "nodeCount", "nodesCount"},
		mistake{"K8sNodepoolsNodesDelete", "/nodes/", "/node/"},
		mistake{"K8sNodepoolsGet", "/nodepools", "/nodePools"},
		mistake{"K8sPut", `"apiSubnetAllowList":["198.51.100.0/24"],`, ""},
	)
}
