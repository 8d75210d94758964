package sim_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func TestTheAutoscalerFollowsDemandWithinTheBounds(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			cloudtest.Run(t, cloud, cloudtest.Spec{}, func(b *cloudtest.Bench) {
				bounds := b.Truth().Bounds
				for _, step := range [][2]int{{100, bounds.Max}, {0, bounds.Min}} {
					b.World.SetDemand(b.Pool, step[0])
					time.Sleep(time.Hour)
					cloudtest.Equal(b, "live", b.Truth().Live, step[1])
				}
				cloudtest.Equal(b, "lowest", b.Truth().Lowest, sim.Lows{Desired: bounds.Min, Live: bounds.Min})
			})
		})
	}
}

func TestARollNeverDipsAndStallsWhileDrainsAreBlocked(t *testing.T) {
	for _, cloud := range []string{"ionos", "eks", "gke", "aks"} {
		t.Run(cloud, func(t *testing.T) {
			cloudtest.Run(t, cloud, cloudtest.Spec{}, func(b *cloudtest.Bench) {
				size := b.Truth().Live
				b.World.BlockDrains(b.Pool, true)
				b.World.ForeignRoll(b.Pool, b.To)
				time.Sleep(10 * time.Minute)
				cloudtest.Equal(b, "cordoned while stalled", b.Truth().Cordoned, 1)
				b.World.BlockDrains(b.Pool, false)
				time.Sleep(20 * time.Second)
				now := b.Truth()
				cloudtest.Equal(b, "busy", now.Busy, false)
				cloudtest.Equal(b, "lowest live", now.Lowest.Live, size)
				cloudtest.Equal(b, fmt.Sprint(now.Versions), slices.Equal(now.Versions, slices.Repeat([]model.Version{b.To}, size)), true)
			})
		})
	}
}

func TestHowOftenTheWorldIsLookedAtChangesNothing(t *testing.T) {
	history := func(step time.Duration) (story string) {
		cloudtest.Run(t, "eks", cloudtest.Spec{Seed: 7}, func(b *cloudtest.Bench) {
			b.World.SetDemand(b.Pool, 9)
			b.World.ForeignRoll(b.Pool, b.To)
			for range time.Minute / step {
				time.Sleep(step)
				b.Truth()
			}
			for _, entry := range b.World.Ledger() {
				story += fmt.Sprintln(entry.At, entry.By, entry.After)
			}
			story += fmt.Sprint(b.Read().Machines)
		})
		return story
	}
	if often, once := history(100*time.Millisecond), history(time.Minute); often != once {
		t.Errorf("looked at often:\n%s\nlooked at once:\n%s", often, once)
	}
}

// rawPool sends a request of our own making about an IONOS pool.
func rawPool(b *cloudtest.Bench, method, body string) (status int, text string, err error) {
	url := b.Account.Address + "/cloudapi/v6/k8s/" + b.Cluster.ID + "/nodepools/" + b.Pool.ID
	request, _ := http.NewRequestWithContext(b.T.Context(), method, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+b.Account.Secret)
	response, err := b.Env.Base.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return response.StatusCode, string(read), err
}

func TestIONOSRejectsAndWipesWhatTheCloudDoes(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		put := func(properties string, want int) {
			status, _, err := rawPool(b, http.MethodPut, `{"properties":{`+properties+`}}`)
			b.Must(err)
			cloudtest.Equal(b, properties, status, want)
		}
		for _, bad := range []string{
			``,
			`"nodeCount":2`,
			`"nodeCount":5,"coresCount":4`,
			`"nodeCount":5,"k8sVersion":"1.25.6"`,
			`"nodeCount":5,"autoScaling":{"minNodeCount":0,"maxNodeCount":0}`,
		} {
			put(bad, http.StatusUnprocessableEntity)
		}
		put(`"nodeCount":3,"labels":{},"k8sVersion":"1.24.9"`, http.StatusAccepted)
		put(`"nodeCount":5`, http.StatusUnprocessableEntity)
		cloudtest.Equal(b, "shrank", b.World.Ledger(sim.Client)[0].Shrank(), true)
		cloudtest.Equal(b, "labels", b.Truth().Settings["labels"], "{}")
	})
}

func TestAHookLosesRepliesAndServesStaleReads(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Account.SetHook(func(r sim.Request) sim.Fault { return sim.Fault{LoseReply: r.Write, Stale: true} })
		_, before, _ := rawPool(b, http.MethodGet, "")
		_, _, err := rawPool(b, http.MethodPut, `{"properties":{"nodeCount":6}}`)
		_, after, _ := rawPool(b, http.MethodGet, "")
		cloudtest.Equal(b, "the write's error", err, io.ErrUnexpectedEOF)
		cloudtest.Equal(b, "desired", b.Truth().Desired(), 6)
		cloudtest.Equal(b, "the stale read", after, before)
	})
}

func TestMemoryReachesNoOtherHost(t *testing.T) {
	request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, "https://unknown.invalid/", nil)
	if response, err := new(sim.Memory).RoundTrip(request); err == nil {
		response.Body.Close()
		t.Error("a host that nothing serves gave an answer")
	}
}
