package catalog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// poolInput sizes a pool whatever the module is called, and sizeInput does so in a module that is named after Kubernetes.
	poolInput   = regexp.MustCompile(`(^|_)(node_?(pool|group)s|default_node_pool|worker_(pool|group)s)$|^node_?pool$|_node_pool_(min|max)`)
	sizeInput   = regexp.MustCompile(`(^|_)(node_count|worker_(count|nodes)|desired_(size|capacity)|(min|max)_(nodes|size|count))$`)
	poolWord    = regexp.MustCompile(`\b(node ?(pool|group)s?|worker ?(pool|group)s?|agent ?pools?|nodes)\b`)
	clusterWord = regexp.MustCompile(`\b(eks|gke|aks|iks|roks|ocp|oke|lke|doks|k8s|kubernetes|managedcluster)\b`)
	// clusterName ends in such a word: "prod eks" and "eks cluster", but not "eks audit logs".
	clusterName = regexp.MustCompile(clusterWord.String() +
		`( (clusters?|engine|workers?|module|main|prod|production|staging|dev|test|blue|green|v?\d+|` +
		`standard|private|public|regional|zonal|base|core|platform))*$`)
	// sideWord marks what is named after a cluster but only stands beside it, or has nodes of another kind.
	sideWord = regexp.MustCompile(`\b(iam|irsa|roles?|polic(y|ies)|identity|auth|add ?ons?|vpc|vnet|network|subnets?|nat|kms|` +
		`labels?|tags|helm|karpenter|fargate|autopilot|security group|sg|teams?|acm|asm|fleet|gcloud|kubectl|project|services?|bucket|s3|` +
		`dns|bastion|capability|user data|admin|sa|csi|hub|ingress|operator|dashboard|monitoring|logging|logs?|cloudwatch|alarms?|` +
		`secrets?|ecr|efs|sqs|sns|lambda|rds|` +
		`redis|elasticache|memorydb|memorystore|opensearch|elasticsearch|kafka|msk|ecs|emr|cloudposse eks cluster)\b`)

	// clusterInput is one that a module takes to make a cluster, and not just to name one that exists.
	clusterInput = regexp.MustCompile(`(cluster|kubernetes|k8s)_version|node_(count|type|size)|` +
		`instance_type|machine_type|vm_size|pool|subnet`)
	sourceEnding = regexp.MustCompile(` (git|zip)$`)

	separators = regexp.MustCompile(`[^a-z0-9]+`)
	// published matches an address in the public registry, which says what the module is better than a caller's name for it.
	published = regexp.MustCompile(`^[\w-]+/[\w-]+/\w+(//.*)?$`)
)

// SuggestsPool reports whether a module's name, source or inputs hint at a pool in it.
func SuggestsPool(name, source string, inputs []string) bool {
	isPoolInput := func(input string) bool { return poolInput.MatchString(input) && !strings.HasPrefix(input, "num_") }
	if slices.ContainsFunc(inputs, isPoolInput) {
		return true
	}
	address := registryAddress(source)
	name, origin := words(name), words(address)
	switch {
	case sideWord.MatchString(origin):
		return false
	case poolWord.MatchString(origin):
		return true
	case clusterWord.MatchString(origin):
		// The word may only name a family of modules, as in aks-module-bootstrap.
		endsInCluster := clusterName.MatchString(sourceEnding.ReplaceAllString(origin, ""))
		return published.MatchString(address) || endsInCluster || clusterName.MatchString(name) ||
			slices.ContainsFunc(inputs, clusterInput.MatchString)
	case sideWord.MatchString(name):
		return false
	case slices.ContainsFunc(inputs, sizeInput.MatchString):
		return poolWord.MatchString(name) || clusterWord.MatchString(name) || strings.Contains(name+origin, "worker")
	}
	return !published.MatchString(address) && (poolWord.MatchString(name) || clusterName.MatchString(name))
}

func words(text string) string {
	return strings.TrimSpace(separators.ReplaceAllString(strings.ToLower(text), " "))
}
