// Package faultsim holds only tests: seeded upgrades on every simulated cloud,
// under crashes and faults, judged by the safety rules from the simulator's side.
package faultsim
