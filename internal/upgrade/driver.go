package upgrade

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// driver is what the run of a pool and that of a cluster share: a claimed
// record that is saved before anything is done on its word.
type driver struct {
	sender
	state state
	saved record.Record
}

func (e *Engine) newDriver(claim *record.Claim, plan *Plan, observer Observer, draft record.Record) driver {
	begun := claim.Begin(draft)
	return driver{sender: e.newSender(claim, plan, observer, begun.Run), state: state{Record: begun}}
}

func (d *driver) save(ctx context.Context) error {
	if reflect.DeepEqual(d.saved, d.state.Record) {
		return nil
	}
	err := d.claim.Save(ctx, &d.state.Record)
	d.saved = d.state.Record
	return err
}

// announce saves the record and waits until the cluster has it. No write is even
// intended before that, so a run that a colleague never saw is known to have made none.
func (d *driver) announce(ctx context.Context) error {
	if err := d.save(ctx); err != nil {
		return err
	}
	for d.claim.Behind() {
		err := d.claim.Confirm(ctx)
		if ctx.Err() != nil || errors.Is(err, record.ErrTakenOver) {
			return cmp.Or(context.Cause(ctx), err)
		}
		if d.teller.paused("the cluster does not take the record", err); err != nil {
			if err := d.pause(ctx, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// deliver sends the write of a decision that is saved, and saves the answer.
// Only its second error ends the run.
func (d *driver) deliver(ctx context.Context, pool model.Pool, before state, next decision) (answer, err error) {
	answer = d.send(ctx, pool, *next.Write, next.Why)
	if errors.Is(answer, record.ErrTakenOver) {
		return nil, answer
	}
	var notice string
	d.state, notice = answered(d.state, before, next.Why, answer)
	d.teller.tellChange(EventNotice, notice)
	return answer, d.save(ctx)
}

// handOver tries a few times to leave the cluster with the record's last word.
func (d *driver) handOver(ctx context.Context) {
	for range lookups {
		if !d.claim.Behind() || d.claim.Confirm(ctx) == nil || sleep(ctx, d.soon()) != nil {
			break
		}
	}
	if d.claim.Behind() {
		d.teller.tell(EventNotice, "the cluster's copy of the record is out of date; run `"+command(ActionResume, d.state.Subject)+"` here once the cluster answers")
	}
}
