package eks_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/eks"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const motoRegion = "eu-west-1"

// loopbackOnly keeps a client from the public addresses that moto makes up.
func loopbackOnly(t *testing.T) http.RoundTripper {
	only := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
			t.Errorf("the client tried to reach %s", address)
			return nil, fmt.Errorf("%s is not on loopback", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	t.Cleanup(only.CloseIdleConnections)
	return only
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startMoto returns the server's address, which it prints once it listens.
func startMoto(t *testing.T) string {
	program, err := exec.LookPath("moto_server")
	if err != nil {
		t.Skip("skipped: moto_server is not on PATH")
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	server := exec.CommandContext(ctx, program, "-H", "127.0.0.1", "-p", "0")
	log, err := server.StderrPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() {
		stop()
		_ = server.Wait()
	})
	listening := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if address := listening.FindString(lines.Text()); address != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return address
		}
	}
	t.Fatal("moto_server ended before it listened")
	return ""
}

// moto sets up what poolguard then reads.
type moto struct {
	t       *testing.T
	eks     *sdk.Client
	scaling *autoscaling.Client
}

func newMoto(t *testing.T, endpoint string) moto {
	settings := aws.Config{
		Region: motoRegion, BaseEndpoint: &endpoint, HTTPClient: &http.Client{Transport: loopbackOnly(t)},
		Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""),
	}
	m := moto{t: t, eks: sdk.NewFromConfig(settings), scaling: autoscaling.NewFromConfig(settings)}
	_, err := m.eks.CreateCluster(t.Context(), &sdk.CreateClusterInput{
		Name: new("prod"), Version: new("1.32"), RoleArn: new("arn:aws:iam::123456789012:role/eks"),
		ResourcesVpcConfig: &types.VpcConfigRequest{},
	})
	check(t, err)
	_, err = m.scaling.CreateLaunchConfiguration(t.Context(), &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("nodes"), ImageId: new("ami-12c6146b"), InstanceType: new("m5.large"),
	})
	check(t, err)
	return m
}

// addGroup makes a group of 2 in 1..6, and returns the name that moto gives
// the Auto Scaling group which it does not create.
func (m moto) addGroup(name string) *string {
	out, err := m.eks.CreateNodegroup(m.t.Context(), &sdk.CreateNodegroupInput{
		ClusterName: new("prod"), NodegroupName: &name,
		NodeRole: new("arn:aws:iam::123456789012:role/nodes"), Subnets: []string{"subnet-1"},
		Labels:        map[string]string{"team": "platform"},
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: new(int32(1)), DesiredSize: new(int32(2)), MaxSize: new(int32(6))},
	})
	check(m.t, err)
	return out.Nodegroup.Resources.AutoScalingGroups[0].Name
}

func (m moto) addScalingGroup(name *string, desired int32) {
	_, err := m.scaling.CreateAutoScalingGroup(m.t.Context(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: name, LaunchConfigurationName: new("nodes"), AvailabilityZones: []string{motoRegion + "a"},
		MinSize: new(int32(1)), DesiredCapacity: &desired, MaxSize: new(int32(6)),
	})
	check(m.t, err)
}

func (m moto) wantGroup(name, want string) {
	m.t.Helper()
	out, err := m.eks.DescribeNodegroup(m.t.Context(), &sdk.DescribeNodegroupInput{ClusterName: new("prod"), NodegroupName: &name})
	check(m.t, err)
	sizes := out.Nodegroup.ScalingConfig
	size := aws.ToInt32(sizes.DesiredSize)
	minimum := aws.ToInt32(sizes.MinSize)
	maximum := aws.ToInt32(sizes.MaxSize)
	if got := fmt.Sprintf("%d in %d..%d, %v", size, minimum, maximum, out.Nodegroup.Labels); got != want {
		m.t.Errorf("moto has %s as %s, want %s", name, got, want)
	}
}

func TestIntegrationListingAndScalingAgainstMoto(t *testing.T) {
	endpoint := startMoto(t)
	m := newMoto(t, endpoint)
	m.addScalingGroup(m.addGroup("steady"), 2)
	m.addScalingGroup(m.addGroup("autoscaled"), 4)
	const bare = 101 // more than a page
	for n := range bare {
		m.addGroup(fmt.Sprint("bare-", n))
	}

	keys := map[string]string{"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
	source, err := eks.Provider.Open(config.Source{Endpoint: endpoint, Regions: []string{motoRegion}},
		clouds.Env{Getenv: func(name string) string { return keys[name] }, Home: os.DevNull + ".none", Base: loopbackOnly(t)})
	check(t, err)
	client, pools := source.(clouds.Writer), map[string]model.Pool{}
	check(t, client.List(t.Context(), func(listing clouds.Listing) {
		check(t, listing.Err)
		for _, pool := range listing.Pools {
			pools[pool.Name] = pool
		}
	}))
	if len(pools) != bare+2 {
		t.Fatalf("listed %d pools, want %d", len(pools), bare+2)
	}
	want := model.Size{Desired: model.Known(4), Min: model.Known(1), Max: model.Known(6), Live: model.Known(4)}
	if got := pools["autoscaled"]; got.Size != want || got.TerraformCount != model.Known(2) {
		t.Errorf("autoscaled: got %v, and %v for Terraform; want %v and 2", got.Size, got.TerraformCount, want)
	}

	send := func(name string, write model.Write) error {
		pool, err := client.ReadPool(t.Context(), pools[name])
		check(t, err)
		return client.Send(t.Context(), pool, write)
	}
	if err := send("bare-0", bounds(2, 2)); transport.ClassOf(err) != transport.Denied {
		t.Errorf("a write without an Auto Scaling group: got %v, want a refusal", err)
	}
	if err := send("autoscaled", bounds(1, 3)); transport.ClassOf(err) != transport.Conflict {
		t.Errorf("a maximum below the Auto Scaling group's size: got %v, want a refusal", err)
	}
	m.wantGroup("autoscaled", "2 in 1..6, map[team:platform]")
	check(t, send("autoscaled", bounds(4, 6)))
	m.wantGroup("autoscaled", "4 in 4..6, map[team:platform]")
	check(t, send("steady", bounds(5, 8)))
	m.wantGroup("steady", "5 in 5..8, map[team:platform]")
}
