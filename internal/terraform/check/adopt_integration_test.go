package check

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

func startMoto(t *testing.T) string {
	program, err := exec.LookPath("moto_server")
	if err != nil {
		t.Skip("moto_server is not on PATH")
	}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	server := exec.CommandContext(ctx, program, "-H", "127.0.0.1", "-p", "0")
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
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

func loaded(t testing.TB, dir string) *Checker {
	checker := New([]config.Terraform{{Dir: dir}})
	checker.Load(t.Context())
	return checker
}

// adoptAndPlan wants a real plan to be empty once the fleet is adopted.
func adoptAndPlan(t *testing.T, tf tofu, dir string, fleet Fleet) {
	proposal := loaded(t, dir).Adoption(t.Context(), fleet, nil)
	if files, err := proposal.Write(); err != nil || len(files) == 0 {
		t.Fatalf("changed %v: %v; %v", files, err, proposal.Remarks)
	}
	if plan := tf.run(t, dir, "plan", "-refresh=false"); !bytes.Contains(plan, []byte("No changes.")) {
		t.Errorf("%v\n%s", proposal.Remarks, plan)
	}
	for _, f := range loaded(t, dir).Judge(fleet).Findings {
		t.Errorf("after adopting: %s", f.Message)
	}
}

func TestIntegrationARealStateIsSilentAndAdoptingItLeavesNothingToApply(t *testing.T) {
	tf, dir := findTofu(t), t.TempDir()
	endpoints := fmt.Sprintf("endpoints {\nec2 = %[1]q\neks = %[1]q\n}\nskip_metadata_api_check", startMoto(t))
	providers := withoutGoogle.ReplaceAllString(readFile(t, "testdata/real/providers.tf"), "")
	writeFile(t, filepath.Join(dir, "providers.tf"), strings.Replace(providers, "skip_metadata_api_check", endpoints, 1))
	configure := func(k8s, fixed, desired, low, high string) {
		values := strings.NewReplacer("@K8S@", k8s, "@FIXED@", fixed, "@DESIRED@", desired, "@MIN@", low, "@MAX@", high)
		writeFile(t, filepath.Join(dir, "main.tf"), values.Replace(readFile(t, "testdata/real/applied.tf")))
	}
	configure("1.33", "4", "6", "3", "12")
	tf.run(t, dir, "init", "-plugin-dir="+tf.plugins)
	tf.run(t, dir, "apply", "-auto-approve")

	result := loaded(t, dir).Judge(Fleet{})
	if len(result.Examined) != 2 || result.Examined[0].Evidence != model.EvidenceState {
		t.Fatalf("%+v %v", result.Examined, result.Problems)
	}
	for _, f := range result.Findings {
		if f.Rule != "count-resets" {
			t.Errorf("with an unchanged configuration: %s", f.Message)
		}
	}

	var fleet Fleet
	for i, d := range loaded(t, dir).loaded.Load().Pools {
		pool := []model.Pool{livePool("eks", string(d.ID), 1, 6, 3, 12), livePool("eks", string(d.ID), 1, 4, 4, 4)}[i]
		pool.Ref, pool.Version, pool.Cluster.Version = d.Address, "1.33", "1.33"
		fleet.Pools = append(fleet.Pools, pool)
	}
	configure("1.32", "2", "2", "1", "5")
	adoptAndPlan(t, tf, dir, fleet)
}

func TestIntegrationAdoptingGKEPoolsLeavesNothingToApply(t *testing.T) {
	const (
		id       = "projects/acme/locations/europe-west1/clusters/prod/nodePools/"
		resource = "resource \"google_container_node_pool\" %q {\nname = %[1]q\ncluster = \"prod\"\nversion = var.k8s\n%s\n}\n"
		recorded = `"id": "` + id + `%s", "name": %[1]q, "name_prefix": "", "cluster": "prod", "location": "europe-west1",
			"project": "acme",
			"version": "1.33.5-gke.100", "node_count": 4, "initial_node_count": 4, "max_pods_per_node": 110, "operation": "",
			"node_locations": ["b", "c", "d"], "instance_group_urls": [], "managed_instance_group_urls": [], "deletion_policy": "DELETE",
			"management": [], "network_config": [], "node_config": [], "node_drain_config": [], "upgrade_settings": [], "autoscaling": [%s]`
		bounds = `{"min_node_count": 2, "max_node_count": 6, "total_min_node_count": 0, "total_max_node_count": 0,
			"location_policy": "ANY"}`
	)
	tf, dir := findTofu(t), t.TempDir()
	withoutAWS := regexp.MustCompile(`(?s)provider "aws" \{.*?\}|aws += [^\n]*`)
	writeFile(t, filepath.Join(dir, "providers.tf"), withoutAWS.ReplaceAllString(readFile(t, "testdata/real/providers.tf"), ""))
	writeFile(t, filepath.Join(dir, "terraform.tfvars"), "k8s = \"1.32.4-gke.7\"\n")
	writeFile(t, filepath.Join(dir, "main.tf"), "variable \"k8s\" {}\n"+
		fmt.Sprintf(resource, "web", "initial_node_count = 1\n"+gkeBounds)+fmt.Sprintf(resource, "fixed", "node_count = 2"))
	record := func(name, autoscaling string) string {
		return fmt.Sprintf(recordFormat, "google_container_node_pool", name, "google", 1, fmt.Sprintf(recorded, name, autoscaling))
	}
	writeFile(t, filepath.Join(dir, "terraform.tfstate"), fmt.Sprintf(stateFormat, record("web", bounds)+","+record("fixed", "")))
	web, fixed := livePool("gke", id+"web", 3, 12, 6, 18), livePool("gke", id+"fixed", 3, 12, 0, 0)
	fixed.Autoscaling, fixed.Min, fixed.Max = model.Off, model.Count{}, model.Count{}
	web.Version, fixed.Version = "1.33.5-gke.100", "1.33.5-gke.100"
	tf.run(t, dir, "init", "-plugin-dir="+tf.plugins)
	adoptAndPlan(t, tf, dir, Fleet{Pools: []model.Pool{web, fixed}})
}
