package ui

import (
	"os"
	"strings"
	"testing"
)

func TestThePatchIsWrittenOnlyOnceItIsConfirmed(t *testing.T) {
	withTerraformCopy(t)
	isWritten := func() bool {
		text, err := os.ReadFile("testdata/infra/main.tf")
		return err == nil && strings.Contains(string(text), "ignore_changes")
	}
	drive(t, func(d *driver) {
		d.keys("3", "t")
		d.wantScreen("Write ionos/prod/workers back", `ignore_changes = .node_count`, "y write 1 file")
		d.keys("esc")
		if isWritten() {
			t.Fatal("esc wrote the file")
		}
		d.keys("t", "y")
		d.wantScreen("Changed 1 file")
		if !isWritten() {
			t.Error("y did not write the file")
		}
	})
}
