package session

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/filter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// singleValue is a flag that picks a target. With two values, one of them would be dropped without a word.
type singleValue struct {
	pflag.Value
	given *string
}

func (v *singleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return fmt.Errorf("it is already %q, and takes one value; run the command once for each", *v.given)
	}
	v.given = &text
	return v.Value.Set(text)
}

func RefuseRepeats(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		flag.Value = &singleValue{Value: flag.Value}
	}
}

// CountFlag is a flag that stays unknown unless it is given.
type CountFlag struct{ Count *model.Count }

func (f CountFlag) Type() string { return "N" }

func (f CountFlag) String() string {
	if !f.Count.IsKnown() {
		return ""
	}
	return f.Count.String()
}

func (f CountFlag) Set(text string) (err error) {
	*f.Count, err = model.ParseCount(text)
	return err
}

// FilterFlag is the dashboard's filter. Given twice, both must match.
type FilterFlag struct {
	filter.Filter
	query string
}

func (*FilterFlag) Type() string { return "QUERY" }

func (f *FilterFlag) String() string { return f.query }

func (f *FilterFlag) Set(text string) error {
	f.query = strings.TrimSpace(f.query + " " + text)
	f.Filter = filter.Parse(f.query)
	switch {
	case f.Mistake != "":
		return errors.New(f.Mistake)
	case f.Unfinished != "":
		return fmt.Errorf("%s needs a value after its colon", f.Unfinished)
	}
	return nil
}

// BindReason adds --reason to a command that writes.
func BindReason(flags *pflag.FlagSet, reason *string) {
	flags.Func("reason", "`TEXT` that says why, for the record and for colleagues' dashboards", func(text string) error {
		*reason = strings.TrimSpace(model.Printable(text))
		if utf8.RuneCountInString(*reason) > record.MaxReason {
			return fmt.Errorf("it is longer than %d characters; name a ticket that has the rest", record.MaxReason)
		}
		return nil
	})
}

// BindAccept adds --accept, which takes the ids of checks.
func BindAccept(command *cobra.Command, accepted *[]model.CheckID) {
	var known []string
	for _, id := range app.CheckIDs() {
		known = append(known, string(id))
	}
	command.Flags().Func("accept", "go on although this `CHECK` fails; repeatable", func(list string) error {
		for id := range strings.SplitSeq(strings.ToLower(list), ",") {
			id = strings.TrimSpace(id)
			if !slices.Contains(known, id) && list != "" {
				return fmt.Errorf("there is no such check; %s", model.Suggest(id, known, "the checks are "+strings.Join(known, ", ")))
			}
			if id != "" {
				*accepted = append(*accepted, model.CheckID(id))
			}
		}
		return nil
	})
	CompleteFlag(command, "accept", FixedWords(known...))
}

// ParseSince takes a time without a zone as local.
func ParseSince(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if age, err := time.ParseDuration(strings.ToLower(text)); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, isDays := strings.CutSuffix(strings.ToLower(text), "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05"} {
		if at, err := time.ParseInLocation(layout, strings.ToUpper(text), time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("write an age such as 12h or 7d, a date such as 2026-03-01, or a time such as 2026-03-01T14:00:00Z")
}
