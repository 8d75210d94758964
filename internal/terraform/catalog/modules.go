package catalog

import (
	"embed"
	"regexp"
	"slices"
	"strings"
)

// A stand-in is a small module with the inputs and the resource addresses of a
// popular one, and only what decides a pool's size.
//
//go:embed standins/*.tf
var standIns embed.FS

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
	{exactly(googleGKE + "//modules/(private|beta-private|beta-public)-cluster-update-variant"), "gke-update-variant.tf"},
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
	gitHubSource = regexp.MustCompile(`^(?:git::)?(?:https://|ssh://)?(?:git@)?github\.com[/:]([\w-]+)/terraform-([a-z]+)-([\w-]+)(?:\.git)?(//.*)?$`)
)

// registryAddress spells a module's source as its address in the registry.
func registryAddress(source string) string {
	source, _, _ = strings.Cut(strings.ToLower(source), "?")
	source = registryHost.ReplaceAllString(source, "")
	return strings.TrimRight(gitHubSource.ReplaceAllString(source, "$1/$3/$2$4"), "/")
}

// StandIn returns the stand-in for a module's source, or no name.
func StandIn(source string) (name string, text []byte) {
	address := registryAddress(source)
	for _, entry := range standInFiles {
		if !entry.source.MatchString(address) {
			continue
		}
		if text, err := standIns.ReadFile("standins/" + entry.file); err == nil {
			return "(stand-in) " + entry.file, text
		}
	}
	return "", nil
}

var (
	poolInput = regexp.MustCompile(`(^|_)(node_?(pool|group)s?|worker_(pool|group)s?|node_count|worker_(count|nodes)|desired_(size|capacity)|(min|max)_(nodes|size))$`)
	poolWord  = regexp.MustCompile(`\b(node ?(pool|group)s?|workers?|nodes|eks|gke|aks|iks|roks|ocp|k8s|kubernetes|managedcluster)\b`)
	// sideWord marks what is named after a cluster but only stands beside it.
	sideWord = regexp.MustCompile(`\b(iam|irsa|roles?|identity|auth|add ?ons?|vpc|vnet|network|subnets?|nat|kms|label|helm|karpenter|fargate|` +
		`autopilot|security group|sg|teams?|acm|asm|fleet|gcloud|kubectl|project|services?|bucket|s3|dns|bastion|capability|user data|` +
		`admin|sa|csi|hub|ingress|operator|dashboard|monitoring|logging|cloudposse eks cluster)\b`)
	separators = regexp.MustCompile(`[^a-z0-9]+`)
)

// SuggestsPool reports whether a module's name, source or inputs hint at a pool in it.
func SuggestsPool(name, source string, inputs []string) bool {
	if slices.ContainsFunc(inputs, poolInput.MatchString) {
		return true
	}
	words := func(text string) string { return separators.ReplaceAllString(strings.ToLower(text), " ") }
	address := words(registryAddress(source))
	return poolWord.MatchString(words(name)+" "+address) && !sideWord.MatchString(address)
}
