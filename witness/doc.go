// Package witness tests the cloud clients and the simulator against what the vendors publish: API descriptions,
// generated clients, recorded replies and kubectl's drain. Client and simulator are both ours, so a mistake that
// they share shows only here.
//
// It is a module of its own, so that installing poolguard does not fetch these dependencies. It has only tests.
// After a change to the main go.mod, run `go mod tidy` here too.
package witness
