// Package ekssim speaks the EKS API, and the calls of Auto Scaling and SSM that
// go with it. It checks who signed a request and for which region, but not the
// signature itself.
package ekssim

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// AccessKey is the key id that goes with the account's Secret.
const AccessKey = "SIMULATEDACCESSKEY"

const (
	accountID = "123456789012"
	groupPath = "/clusters/{cluster}/node-groups/{group}"
)

// RunInstances is a permission that the caller needs to roll a group with a launch template.
const RunInstances = "ec2:RunInstances"

// The open questions.
const (
	InsightsBlockUpgrades sim.Question = "eks: is a cluster with an ERROR insight refused without force?"
	OlderImagesAreRefused sim.Question = "eks: is a release that is older than the group's refused?"
)

// Insights names the insights beside that on deprecated APIs. A cluster's Notes
// hold the status of each that does not pass.
var Insights = []string{"Kubelet version skew", "kube-proxy version skew", "EKS add-on version compatibility", "Cluster health issues"}

// Simulator describes this cloud to the demo and to the tests.
var Simulator = sim.Simulator{
	Name: "eks", New: New,
	Variants: []sim.Variant{{Name: "eks", Sizes: []int{3, 3}}},
	LoginByVariable: func(account *sim.Account, _ string) (config.Source, map[string]string) {
		keys := map[string]string{"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": account.Secret}
		return config.Source{Regions: []string{account.Traits.Region}}, keys
	},
	LoginByFile: func(account *sim.Account) (config.Source, string) {
		text := "[demo]\naws_access_key_id = " + AccessKey + "\naws_secret_access_key = " + account.Secret + "\n"
		return config.Source{Profile: "demo", Regions: []string{account.Traits.Region}}, text
	},
	MostGeneratedPools: 4,
	Wire:               sim.Wire{ErrorFormat: `{"__type":%q,"message":%q}`},
}

type server struct{ *sim.Account }

// New adds an AWS account to the world.
func New(world *sim.World, name string) *sim.Account {
	s := server{world.AddAccount(name, traits())}
	s.Handler = &sim.API{Gate: &s.Gate, Refuse: refuse, LoggedIn: s.loggedIn, Routes: s.routes()}
	return s.Account
}

func (s server) loggedIn(call sim.Call) bool { return scopeOf(call).key == AccessKey }

// LatestImage is the newest release of a version, and OlderImage the one before.
func LatestImage(v model.Version) string { return string(v) + ".4-20251103" }

// OlderImage is a release that LatestImage has replaced.
func OlderImage(v model.Version) string { return string(v) + ".1-20250715" }

func traits() *sim.Traits {
	return &sim.Traits{
		Cloud: "eks", Versions: []model.Version{"1.31", "1.32", "1.33", "1.34"},
		Region: "eu-west-1", Zones: []string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}, MachineType: "m6i.xlarge",
		SurgesEveryZone: true, KeepsRoomWhenPressed: true,
		Settings: map[string]string{
			"amiType": `"AL2023_x86_64_STANDARD"`, "capacityType": `"ON_DEMAND"`, "labels": `{"team":"platform"}`,
			"subnets": `["` + strings.Join(subnets[:2], `","`) + `"]`, "updateConfig": `{"maxUnavailable":1}`,
		},
		OlderImage:  OlderImage,
		LatestImage: LatestImage, Group: scalingName, AcceptsToken: acceptsToken, Changed: changed, InstallAddons: InstallAddons,
		MachineID: func(m *sim.Machine) string {
			return "i-0" + strings.ReplaceAll(sim.UUID(uint64(m.Serial)), "-", "")[:16]
		},
		Node: func(m *sim.Machine) sim.NodeIdentity {
			patch, _, _ := strings.Cut(m.Release.Image, "-")
			return sim.NodeIdentity{
				Name:       nodeName(m),
				ProviderID: "aws:///" + m.ZoneName() + "/" + m.ID, Kubelet: "v" + patch + "-eks-113cf36",
				Labels: map[string]string{"eks.amazonaws.com/nodegroup": m.Pool.Name},
			}
		},
	}
}

// changed keeps bounds on every group, and lets desiredSize trail the autoscaler.
func changed(p *sim.Pool, by sim.Actor) {
	if !p.Bounds.Set {
		p.Bounds = model.Bounds{Set: true, Min: p.Desired(), Max: max(p.Desired(), 1)}
	}
	if by != sim.Autoscaler {
		p.CopiedSize = p.Desired()
		return
	}
	p.Cluster.After(p.Cluster.World.Pace.Lag, func() { p.CopiedSize = p.Desired() })
}

// scope is the Credential of a signature.
type scope struct{ key, region, service string }

func parseScope(credential string) scope {
	parts := strings.Split(credential, "/")
	if len(parts) < 5 {
		return scope{}
	}
	return scope{key: parts[0], region: parts[2], service: parts[3]}
}

func scopeOf(call sim.Call) scope {
	_, credential, _ := strings.Cut(call.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=")
	return parseScope(credential)
}

func acceptsToken(c *sim.Cluster, token string) bool {
	encoded, prefixed := strings.CutPrefix(token, "k8s-aws-v1.")
	decoded, _ := base64.RawURLEncoding.DecodeString(encoded)
	address, err := url.Parse(string(decoded))
	if !prefixed || err != nil {
		return false
	}
	query := address.Query()
	signed, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	return parseScope(query.Get("X-Amz-Credential")) == scope{AccessKey, c.Region, "sts"} &&
		query.Get("Action") == "GetCallerIdentity" && query.Has("X-Amz-Expires") && c.Now().Sub(signed) < 15*time.Minute &&
		slices.Contains(strings.Split(query.Get("X-Amz-SignedHeaders"), ";"), "x-k8s-aws-id")
}

func refuse(call sim.Call, status int, message string) sim.Reply {
	code := "ServerException"
	switch status {
	case http.StatusBadRequest:
		code = "InvalidParameterException"
	case http.StatusUnauthorized:
		status, code = http.StatusForbidden, "ExpiredTokenException"
	case http.StatusForbidden:
		code = "AccessDeniedException"
	case http.StatusNotFound:
		code = "ResourceNotFoundException"
	case http.StatusConflict:
		code = "ResourceInUseException"
	case http.StatusTooManyRequests:
		code = "ThrottlingException"
	}
	if scopeOf(call).service == "ec2" {
		return ec2Error(status, strings.TrimSuffix(code, "Exception"), message)
	}
	if scopeOf(call).service == "autoscaling" {
		return scalingError(status, strings.TrimSuffix(code, "Exception"), message)
	}
	return failure(status, code, message)
}

func failure(status int, code, message string) sim.Reply {
	return sim.Reply{Status: status, Header: http.Header{"X-Amzn-Errortype": {code}}, Body: sim.Object{"__type": code, "message": message}}
}

func (s server) clustersFor(call sim.Call) []*sim.Cluster {
	region := scopeOf(call).region
	return slices.DeleteFunc(slices.Clone(s.Clusters), func(c *sim.Cluster) bool { return c.Region != region })
}

func (s server) onCluster(serve func(sim.Call, *sim.Cluster) sim.Reply) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		for _, c := range s.clustersFor(call) {
			if c.Name == call.PathValue("cluster") {
				return serve(call, c)
			}
		}
		return refuse(call, http.StatusNotFound, "No cluster found for name: "+call.PathValue("cluster"))
	}
}

func (s server) onGroup(serve func(sim.Call, *sim.Pool) sim.Reply) func(sim.Call) sim.Reply {
	return s.onCluster(func(call sim.Call, c *sim.Cluster) sim.Reply {
		if p := c.Pool(call.PathValue("group")); p != nil && p.Labels == nil {
			return serve(call, p)
		}
		return refuse(call, http.StatusNotFound, "No node group found for name: "+call.PathValue("group"))
	})
}

func nodeName(m *sim.Machine) string {
	return fmt.Sprintf("ip-10-%d-%d-%d.%s.compute.internal", m.Serial>>16, m.Serial>>8&255, m.Serial&255, m.Pool.Cluster.Region)
}
