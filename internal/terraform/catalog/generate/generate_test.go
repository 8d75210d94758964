package main

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestIntegrationASampleOfEachTableStillHolds plans some of the arguments of each provider's pools again.
func TestIntegrationASampleOfEachTableStillHolds(t *testing.T) {
	if _, err := exec.LookPath("tofu"); err != nil {
		t.Skip("tofu is not on PATH")
	}
	for name := range providers {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile("../tables/" + name + ".tsv")
			if err != nil {
				t.Fatal(err)
			}
			rows := strings.Split(string(text), "\n")
			sample := sampleOf(rows, providers[name].resources[0])
			inSample := func(a *argument) bool { return sample[a.String()] }
			table, err := generate(t.Context(), name, os.Getenv("POOLGUARD_TEST_TOOLS"), t.TempDir(), inSample)
			if errors.Is(err, errNotInstalled) {
				t.Skip("POOLGUARD_TEST_TOOLS is no conda prefix with this provider")
			}
			if err != nil || strings.Count(table, "\n") < len(sample) {
				t.Fatalf("%v\n%s", err, table)
			}
			for row := range strings.Lines(table) {
				if !slices.Contains(rows, strings.TrimSpace(row)) {
					t.Errorf("the table lacks this row; renew it with go run: %s", row)
				}
			}
		})
	}
}

// sampleOf takes every third argument of a resource that replaces it, and every tenth that does not.
func sampleOf(rows []string, resource string) map[string]bool {
	sample, seen := map[string]bool{}, map[int]int{}
	for _, row := range rows {
		argument, effects, _ := strings.Cut(row, "\t")
		if !strings.HasPrefix(argument, resource+".") {
			continue
		}
		every := 10
		if strings.Contains(effects, "replace") {
			every = 3
		}
		if seen[every]%every == 0 {
			sample[argument] = true
		}
		seen[every]++
	}
	return sample
}
