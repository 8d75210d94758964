package catalog

import (
	"embed"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
)

// A stand-in is a small module with the inputs and the resource addresses of a
// popular one, and only what decides a pool's size.
//
//go:embed standins/*.tf
var standIns embed.FS

// NameIsGuessed is true in a stand-in's resource whose name is good enough only to match by.
const NameIsGuessed = "name_is_guessed"

const (
	awsEKS    = "terraform-aws-modules/eks/aws"
	googleGKE = "terraform-google-modules/kubernetes-engine/google"
)

var standInFiles = []struct {
	source *regexp.Regexp
	file   string
}{
	{exactly(awsEKS), "eks.tf"},
	{exactly(awsEKS + "//modules/eks-managed-node-group"), "eks-managed.tf"},
	{exactly(awsEKS + "//modules/self-managed-node-group"), "eks-self-managed.tf"},
	{exactly(awsEKS + "//modules/node_groups"), "eks-v17.tf"},
	{exactly("cloudposse/eks-node-group/aws"), "eks-cloudposse.tf"},
	{exactly(googleGKE + "(//modules/(private|beta-private|beta-public)-cluster)?"), "gke.tf"},
	{exactly(googleGKE + "//modules/(private|beta-private|beta-public)-cluster-update-variant"), "gke.tf"},
	{exactly(googleGKE + "//modules/safer-cluster"), "gke.tf"},
	{exactly(googleGKE + "//modules/gke-node-pool"), "gke-node-pool.tf"},
	{exactly("azure/aks/azurerm(//v4)?"), "aks.tf"},
	{exactly("terraform-ibm-modules/base-ocp-vpc/ibm"), "ibm-ocp.tf"},
	{exactly("terraform-ibm-modules/base-ocp-vpc/ibm//modules/worker-pool"), "ibm-ocp-pools.tf"},
	{exactly("terraform-ibm-modules/cluster/ibm//modules/configure-vpc-worker-pool"), "ibm-vpc-pool.tf"},
	{exactly("terraform-ibm-modules/cluster/ibm//modules/configure-classic-worker-pool"), "ibm-classic-pool.tf"},
	{exactly("terraform-ibm-modules/cluster/ibm//modules/vpc-(kubernetes|openshift)"), "ibm-vpc-cluster.tf"},
}

func exactly(pattern string) *regexp.Regexp { return regexp.MustCompile("^" + pattern + "$") }

var (
	registryHost = regexp.MustCompile(`^registry\.(terraform\.io|opentofu\.org)/`)
	gitHubSource = regexp.MustCompile(`^(?:git::)?(?:https://|ssh://)?(?:git@)?github\.com[/:]` +
		`([\w-]+)/terraform-([a-z]+)-([\w-]+)(?:\.git)?(//.*)?$`)
)

// registryAddress spells a module's source as its address in the registry.
func registryAddress(source string) string {
	source, _, _ = strings.Cut(strings.ToLower(source), "?")
	source = registryHost.ReplaceAllString(source, "")
	return strings.TrimRight(gitHubSource.ReplaceAllString(source, "$1/$3/$2$4"), "/.")
}

// StandIn returns the stand-in for a module's source and version constraint, or no name.
func StandIn(source, constraint string) (name string, text []byte) {
	address := registryAddress(source)
	for _, entry := range standInFiles {
		if !entry.source.MatchString(address) {
			continue
		}
		text, err := standIns.ReadFile("standins/" + entry.file)
		if err != nil {
			break
		}
		// The EKS module has ignored the size of its managed groups since 8.1.0.
		if entry.file == "eks-v17.tf" && onlyBefore(constraint, "8.1.0") {
			return "(stand-in) eks-v8.tf", lifecycleLine.ReplaceAll(text, nil)
		}
		if strings.HasSuffix(address, "-update-variant") {
			return "(stand-in) " + address + " " + constraint, append(text, keeperLocals(address, constraint)...)
		}
		return "(stand-in) " + entry.file, text
	}
	return "", nil
}

var (
	lifecycleLine = regexp.MustCompile(`(?m)^ *lifecycle \{.*$`)
	versionNumber = regexp.MustCompile(`\d+(\.\d+)*`)
)

// onlyBefore reports whether a constraint allows no version from a release on.
func onlyBefore(constraint, release string) bool {
	allowed, err := version.NewConstraint(constraint)
	if err != nil {
		return false
	}
	first := version.Must(version.NewVersion(release))
	for _, number := range append(versionNumber.FindAllString(constraint, -1), release) {
		named, err := version.NewVersion(number)
		if err != nil || named.GreaterThan(first) || (named.Equal(first) && allowed.Check(first)) {
			return false
		}
	}
	return !allowed.Check(version.Must(version.NewVersion("1000")))
}
