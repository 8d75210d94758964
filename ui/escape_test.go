package ui

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/page"
)

const hostile = "日本語👩‍👩‍👧\x1b]0;title\a\x1b[2J\u009b31m\r\nnext\u202eline"

// poisoned returns a deep copy in which every text that is not empty ends in escape sequences.
// It leaves ids, enumerations and the names of sources, by which the dashboard finds things.
func poisoned[T any](value T) T { return poison(reflect.ValueOf(value)).Interface().(T) }

func poison(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	isText := value.Type() == reflect.TypeFor[string]() || value.Type() == reflect.TypeFor[model.Version]()
	switch {
	case value.IsZero():
		return copied
	case isText:
		copied.SetString(value.String() + " " + hostile)
	case value.Kind() == reflect.Pointer:
		copied.Set(poison(value.Elem()).Addr())
	case value.Kind() == reflect.Slice:
		copied.Set(reflect.MakeSlice(value.Type(), value.Len(), value.Len()))
		for i := range value.Len() {
			copied.Index(i).Set(poison(value.Index(i)))
		}
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); field.IsExported() && field.Name != "Source" {
				copied.Field(i).Set(poison(value.Field(i)))
			}
		}
	}
	return copied
}

// hostileBackend poisons every answer.
type hostileBackend struct {
	page.Backend
	driver *driver
}

// clean returns the pool as the cloud knows it.
func (b hostileBackend) clean(pool model.Pool) model.Pool {
	row, _, err := b.driver.polled.FindPool(string(pool.ID))
	must(b.driver.t, err)
	return row.Pool
}

func (b hostileBackend) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	pool, err := b.Backend.ReadPool(ctx, b.clean(known))
	return poisoned(pool), err
}

func (b hostileBackend) UpgradeTargets(ctx context.Context, known model.Pool) (model.Pool, clouds.UpgradeTargets, error) {
	pool, targets, err := b.Backend.UpgradeTargets(ctx, b.clean(known))
	return poisoned(pool), poisoned(targets), err
}

func (b hostileBackend) Plan(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	request.Pool, request.Target = b.clean(request.Pool), model.Target{Version: b.driver.fixture.To}
	for i, node := range request.Nodes {
		request.Nodes[i], _, _ = strings.Cut(node, " ")
	}
	plan, err := b.Backend.Plan(ctx, request)
	if refusal, isRefused := errors.AsType[*upgrade.NoWayBackError](err); isRefused {
		return nil, poisoned(refusal)
	}
	must(b.driver.t, err)
	plan.Warnings, plan.ConfirmReason = append(plan.Warnings, "a warning"), "a reason"
	return poisoned(plan), nil
}

func (b hostileBackend) PlanRollout(ctx context.Context, file *spec.File) (*rollout.View, *rollout.Plan, error) {
	file.To = b.driver.fixture.To.Minor()
	for _, stage := range file.Stages {
		stage.Pools[0], _, _ = strings.Cut(stage.Pools[0], " ")
	}
	view, plan, err := b.Backend.PlanRollout(ctx, file)
	return view, poisoned(plan), err
}

func (b hostileBackend) History() ([]record.Entry, error) {
	row, _, _ := b.driver.polled.FindPool("workers")
	return poisoned([]record.Entry{{Pool: row.ID, Step: "a step", Operator: "an operator"}}), errors.New(hostile)
}

func TestNoPageOutgrowsAnySizeOrPassesAnEscapeOn(t *testing.T) {
	for name := range screens {
		t.Run(name, func(t *testing.T) {
			drive(t, func(d *driver) {
				d.ctx.Backend, d.tamper = hostileBackend{d.app, d}, poisoned[app.Update]
				d.poll()
				d.reach(name)
				for _, size := range [][2]int{{1, 1}, {40, 10}, {41, 11}, {79, 23}, {100, 30}, {117, 12}, {150, 10}, {250, 70}} {
					d.resize(size[0], size[1])
					wantSafeFrame(t, d.View(), size[0], size[1])
				}
				if !slices.Contains([]string{"help", "no-match", "scale", "rollout-version"}, name) {
					d.wantScreen("\uFFFD\\]0;title")
				}
			})
		})
	}
}

func wantSafeFrame(t *testing.T, frame string, width, height int) {
	t.Helper()
	lines := strings.Split(frame, "\n")
	if len(lines) != height {
		t.Errorf("%d lines at %dx%d", len(lines), width, height)
	}
	for _, line := range lines {
		if ansi.StringWidth(line) > width || line != model.Printable(line) {
			t.Errorf("at %dx%d: %q", width, height, line)
		}
	}
}
