// Package scenes runs the built binary beside the real Karpenter, Cluster API and Kubernetes controllers.
// The scenes skip unless POOLGUARD_TEST_LOOP names the program that the closedloop module builds.
package scenes
