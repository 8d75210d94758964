// Package e2e tests the built binary as an operator meets it: in a real
// terminal, under signals, and beside real Kubernetes servers.
package e2e
