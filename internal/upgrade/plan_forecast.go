package upgrade

import (
	"context"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// forecastRoll puts the forecast of an upgrade into its plan.
func (p *Plan) forecastRoll(ctx context.Context, shared *subject.Inventories) preflight.Forecast {
	forecaster, err := p.state.Forecaster(ctx, shared)
	if err != nil {
		return preflight.Forecast{Err: err}
	}
	p.Forecast = new(forecaster.Roll(p.Can.Roll, p.request.Headroom))
	facts := preflight.Forecast{Forecast: *p.Forecast}
	if p.request.AllowGrowth {
		facts.Growth = p.Pool.Max.Or(0) - p.Pool.CurrentSize()
	}
	return facts
}

// forecastShrink puts the forecast of a smaller size, and its checks, into a plan.
func (p *Plan) forecastShrink(ctx context.Context, size int) {
	forecaster, err := p.state.Forecaster(ctx, nil)
	if err != nil {
		p.addChecks(preflight.Shrink(preflight.Forecast{Err: err})...)
		return
	}
	p.Forecast = new(forecaster.Resize(size))
	p.Forecast.SafeSize = model.Known(forecaster.SafeSize())
	p.addChecks(preflight.Shrink(preflight.Forecast{Forecast: *p.Forecast})...)
	if p.Forecast.Pods(model.EffectStranded) > 0 {
		p.warnf("%s. The smallest size that strands nothing is %s.", p.Forecast.ShrinkCost(p.Pool.CurrentSize(), size), p.Forecast.SafeSize)
	}
}

// withShrinkCosts adds to each finding that shrinks the pool what that would cost.
func (p *Plan) withShrinkCosts(ctx context.Context, shared *subject.Inventories, verdict model.Verdict) model.Verdict {
	verdict.Findings = slices.Clone(verdict.Findings)
	for i, finding := range verdict.Findings {
		if !finding.Shrinks {
			continue
		}
		if forecaster, err := p.state.Forecaster(ctx, shared); err == nil {
			verdict.Findings[i] = finding.WithCost(forecaster.CostOf(finding))
		}
	}
	return verdict
}
