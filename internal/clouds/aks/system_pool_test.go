package aks_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

func TestAMigrationLeavesASystemPoolOneNode(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("mode", `"System"`)
		request, err := operation.SmallestScale(b.Client.Writer, b.Read())
		b.Must(err)
		cloudtest.Equal(b, "minimum", request.Min, model.Known(1))
	})
}
