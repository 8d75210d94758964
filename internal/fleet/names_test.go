package fleet

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

var someNames = []name{
	{ref: "eks/prod@eu/web", plain: "eks/prod/web", id: "arn:eu/prod/web"},
	{ref: "eks/prod@us/web", plain: "eks/prod/web", id: "arn:us/prod/web"},
	{ref: "ionos/shop/workers", plain: "ionos/shop/workers", id: "8F99"},
	{ref: "ionos/shop/gpu-workers", plain: "ionos/shop/gpu-workers", id: "f5b0"},
}

func TestARefIsAnyUnambiguousTail(t *testing.T) {
	for word, want := range map[string]struct {
		index int
		exact bool
		err   error
	}{
		"ionos/shop/workers": {2, true, nil},
		"arn:us/prod/web":    {1, true, nil},
		"workers":            {2, false, nil},
		"Shop/Workers":       {2, false, nil},
		"prod@eu/web":        {0, false, nil},
		"eks/prod/web":       {err: ErrAmbiguous},
		"orkers":             {err: ErrNoMatch},
		"":                   {err: ErrNoMatch},
	} {
		if index, exact, err := resolve("pool", word, someNames); index != want.index || exact != want.exact || !errors.Is(err, want.err) {
			t.Errorf("%q: got %d, %t, %v", word, index, exact, err)
		}
	}
	if _, _, err := resolve("pool", "web", someNames); !strings.HasSuffix(err.Error(), "\n  eks/prod@eu/web\n  eks/prod@us/web") {
		t.Errorf("the candidates are not listed: %v", err)
	}
}

func FuzzRefs(f *testing.F) {
	f.Add("shop/workers")
	f.Add("prod@eu/web")
	f.Fuzz(func(t *testing.T, word string) {
		index, _, err := resolve("pool", word, someNames)
		found, word := someNames[index], strings.ToLower(strings.TrimSpace(word))
		if err == nil && !strings.EqualFold(found.id, word) && !strings.HasSuffix("/"+found.ref, "/"+word) {
			t.Errorf("%q was taken for %s", word, found.ref)
		}
	})
}

func TestNamesakesAreToldApart(t *testing.T) {
	var sorted []*clusterState
	for _, cluster := range []model.Cluster{
		{Name: "dev"},
		{Name: "lab", ID: "1"}, {Name: "lab", ID: "2"},
		{Name: "prod", Region: "eu", Project: "a"}, {Name: "prod", Region: "eu", Project: "b"}, {Name: "prod", Region: "us", Project: "a"},
	} {
		sorted = append(sorted, &clusterState{cluster: cluster})
	}
	var got []string
	for i := range sorted {
		got = append(got, distinctName(sorted, i))
	}
	if want := []string{"dev", "lab@1", "lab@2", "prod@a.eu", "prod@b", "prod@us"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAClusterAppearsOnce(t *testing.T) {
	nodes := []*model.Row{{Nodes: []model.Node{{Name: "a", ProviderID: "cloud://1"}}}}
	var got []string
	for _, cluster := range withoutTwins([]*Cluster{
		{Ref: "same address", Cloud: kube.Cloud, Address: "https://api.test"},
		{Ref: "same nodes", Cloud: kube.Cloud, Address: "https://bastion.test", Rows: nodes},
		{Ref: "cloud", Cloud: "eks", Cluster: model.Cluster{Address: "https://API.test:443"}, Rows: nodes},
		{Ref: "lab", Cloud: kube.Cloud, Cluster: model.Cluster{Address: "https://lab.test"}, Address: "https://lab.test"},
		{Ref: "lab as admin", Cloud: kube.Cloud, Address: "https://lab.test"},
	}) {
		got = append(got, cluster.Ref)
	}
	if !slices.Equal(got, []string{"cloud", "lab"}) {
		t.Errorf("got %v", got)
	}
}

func TestTheAutoscalersGroupsFindTheirPools(t *testing.T) {
	for group, node := range map[string]model.Node{
		"eks-web-gpu-1ec4a1b2-0000-4000-8000-00000000abcd":       {Pool: "web-gpu"},
		"eksctl-prod-nodegroup-web-gpu-NodeGroup-1ABC":           {Pool: "web-gpu"},
		"https://c.test/zones/a/instanceGroups/gke-p-lon-9f-grp": {Pool: "long-name", Name: "gke-p-lon-9f-x1y2"},
		"aks-apps-12345678-vmss":                                 {Pool: "apps"},
		"MachineDeployment/default/md-0":                         {Pool: "md-0-7b9f", Manager: "cluster-api"},
		"nodes.prod.example.com":                                 {Pool: "nodes"},
		"0f1e2d":                                                 {Pool: "main", Group: "0f1e2d"},
	} {
		rows := []*model.Row{
			{Pool: model.Pool{Name: node.Pool}, Nodes: []model.Node{node}},
			{Pool: model.Pool{Name: "web"}, Nodes: []model.Node{{}}},
		}
		empty := model.AutoscalerGroup{Name: "web-spare-asg", Target: model.Known(0)}
		left := assignGroups(rows, []model.AutoscalerGroup{{Name: group, Target: model.Known(2)}, empty})
		if len(rows[0].Autoscaler) != 1 || len(rows[1].Autoscaler) != 0 || len(left) != 1 {
			t.Errorf("%s: got %v and %v", group, rows[0].Autoscaler, rows[1].Autoscaler)
		}
	}
}
