package witness

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/akssim"
)

type azureToken string

func (t azureToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func newAzureClient(endpoint, token string, network http.RoundTripper) (*sdk.ClientFactory, error) {
	options := &arm.ClientOptions{DisableRPRegistration: true}
	options.Transport = &http.Client{Transport: network}
	options.Retry.MaxRetries = -1
	manager := cloud.ServiceConfiguration{Endpoint: endpoint, Audience: endpoint}
	options.Cloud.Services = map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: manager}
	return sdk.NewClientFactory(akssim.Subscription, azureToken(token), options)
}

// callAzure makes the call that an exchange names with Microsoft's generated client, and returns what that decodes.
func callAzure(api *sdk.ClientFactory, exchange cloudtest.Exchange) (result any, err error) {
	ctx := context.Background()
	clusters := api.NewManagedClustersClient()
	pools := api.NewAgentPoolsClient()
	group := pathPart(exchange, 4)
	cluster := pathPart(exchange, 8)
	pool := pathPart(exchange, 10)
	switch exchange.Call {
	case "ManagedClusters_List":
		return clusters.NewListPager(nil).NextPage(ctx)
	case "ManagedClusters_Get":
		return clusters.Get(ctx, group, cluster, nil)
	case "ManagedClusters_GetUpgradeProfile":
		return clusters.GetUpgradeProfile(ctx, group, cluster, nil)
	case "ManagedClusters_ListClusterUserCredentials":
		return clusters.ListClusterUserCredentials(ctx, group, cluster, nil)
	case "ManagedClusters_CreateOrUpdate":
		_, err = clusters.BeginCreateOrUpdate(ctx, group, cluster, payloadAs[sdk.ManagedCluster](exchange), nil)
	case "AgentPools_Get":
		return pools.Get(ctx, group, cluster, pool, nil)
	case "AgentPools_GetUpgradeProfile":
		return pools.GetUpgradeProfile(ctx, group, cluster, pool, nil)
	case "AgentPools_CreateOrUpdate":
		_, err = pools.BeginCreateOrUpdate(ctx, group, cluster, pool, payloadAs[sdk.AgentPool](exchange), nil)
	case "AgentPools_UpgradeNodeImageVersion":
		_, err = pools.BeginUpgradeNodeImageVersion(ctx, group, cluster, pool, nil)
	case "AgentPools_DeleteMachines":
		_, err = pools.BeginDeleteMachines(ctx, group, cluster, pool, payloadAs[sdk.AgentPoolDeleteMachinesParameter](exchange), nil)
	case "AgentPools_AbortLatestOperation":
		_, err = pools.BeginAbortLatestOperation(ctx, group, cluster, pool, nil)
	}
	return nil, err
}

func aksWitness(exchange cloudtest.Exchange) []error {
	if exchange.Request.URL.Query().Has("skipToken") {
		// Both clients follow the link of the page before as it came, so only the reply can be wrong.
		return decodeStrictly[sdk.ManagedClusterListResult](exchange.Reply)
	}
	network := &replay{exchange: exchange}
	api, err := newAzureClient("https://azure.invalid", "token", network)
	if err != nil {
		return []error{err}
	}
	return network.compareCalls(callAzure(api, exchange))
}

func TestAKSAgreesWithMicrosoftsClient(t *testing.T) {
	t.Parallel()
	const manager = "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/"
	compute := readSource(t, manager+"compute/armcompute/v6@v6.4.0", "models_serde.go", "usage_client.go", "resourceskus_client.go")
	network := readSource(t, manager+"network/armnetwork/v6@v6.2.0", "models_serde.go", "virtualnetworks_client.go")
	monitor := readSource(t, manager+"monitor/armmonitor@v0.11.0", "models_serde.go", "activitylogs_client.go")
	sources := map[string]vendorSource{
		"ResourceSkus_List": compute, "Usage_List": compute, "VirtualNetworks_ListUsage": network, "ActivityLogs_List": monitor,
	}
	runSuite(t, "aks", orSources(aksWitness, sources),
		mistake{"ActivityLogs_List", "eventTimestamp", "eventStamp"},
		mistake{"Usage_List", "currentValue", "currentUse"},
		mistake{"AgentPools_CreateOrUpdate", "enableAutoScaling", "enableAutoscaling"},
		mistake{"ManagedClusters_Get", "currentOrchestratorVersion", "currentOrchestrationVersion"},
		mistake{"ManagedClusters_ListClusterUserCredentials", "listClusterUserCredential", "listClusterUserCredentials"},
		mistake{"AgentPools_DeleteMachines", "machineNames", "machines"},
		mistake{"AgentPools_AbortLatestOperation", "/abort", "/cancel"},
		mistake{"AgentPools_UpgradeNodeImageVersion", "/upgradeNodeImageVersion", "/upgradeNodeImage"},
	)
}

func TestMicrosoftsClientUpgradesASimulatedPool(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		api, err := newAzureClient(b.Account.Address, b.Account.AccessToken(), b.Env.Base)
		b.Must(err)
		pools, ctx := api.NewAgentPoolsClient(), b.T.Context()
		read, err := pools.Get(ctx, "platform", "prod", "workers", nil)
		b.Must(err)

		read.Properties.OrchestratorVersion = new(string(b.To))
		conditional := &sdk.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: read.Properties.ETag}
		poller, err := pools.BeginCreateOrUpdate(ctx, "platform", "prod", "workers", read.AgentPool, conditional)
		b.Must(err)
		done, err := poller.PollUntilDone(ctx, nil)
		b.Must(err)
		cloudtest.Equal(b, "version", ptr.Deref(done.Properties.CurrentOrchestratorVersion, ""), string(b.To))

		_, err = pools.BeginCreateOrUpdate(ctx, "platform", "prod", "workers", read.AgentPool, conditional)
		b.WantWords(fmt.Sprint(err), "PreconditionFailed")
	})
}

func TestEveryAKSUpgradeChannelIsKnown(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		for _, channel := range sdk.PossibleUpgradeChannelValues() {
			b.SetOnCluster("autoUpgradeProfile", fmt.Sprintf(`{"upgradeChannel":%q}`, channel))
			check := b.CheckControlPlane("control-plane-only", b.Next)
			cloudtest.Equal(b, check.Message, check.Status == model.CheckPassed || check.Final, true)
		}
	})
}
