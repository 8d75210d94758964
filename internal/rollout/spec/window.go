package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a CI container often has no time zone database
)

// Window is when a pool may start. It goes by the clock on the wall of its zone.
type Window struct {
	// Days are those on which the window opens. None means every day.
	Days []string `yaml:"days,omitempty,flow"`
	// A To before From lies on the next day.
	From string `yaml:"from"`
	To   string `yaml:"to"`
	Zone string `yaml:"zone"`

	weekdays []time.Weekday
	// opens and closes are minutes since midnight.
	opens, closes int
	location      *time.Location
}

const minutesInDay = 24 * 60

func (w *Window) parse(at place) error {
	for i, name := range w.Days {
		day, known := weekdayOf(name)
		if !known {
			return at.at("days").item(i).errorf("%q is not a day; write it like Tue or Tuesday", name)
		}
		w.weekdays = append(w.weekdays, day)
	}
	var valid bool
	w.opens, valid = minutesOf(w.From)
	if !valid || w.opens == minutesInDay {
		return at.at("from").errorf("the window needs `from`, a time of day like \"09:00\"")
	}
	w.closes, valid = minutesOf(w.To)
	if !valid {
		return at.at("to").errorf("the window needs `to`, a time of day like \"16:00\"")
	}
	if w.opens == w.closes {
		return at.at("to").errorf("the window closes as it opens; for whole days, write from \"00:00\" to \"24:00\"")
	}
	location, err := time.LoadLocation(w.Zone)
	if err != nil || w.Zone == "" || w.Zone == "Local" {
		return at.at("zone").errorf("the window needs a `zone`, like Europe/Berlin or UTC")
	}
	w.location = location
	return nil
}

func weekdayOf(name string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, true
		}
	}
	return 0, false
}

func minutesOf(clock string) (minutes int, valid bool) {
	if clock == "24:00" {
		return minutesInDay, true
	}
	parsed, err := time.Parse("15:04", clock)
	return parsed.Hour()*60 + parsed.Minute(), err == nil
}

// IsOpen reports whether a pool may start at a moment. A nil Window is always open.
func (w *Window) IsOpen(at time.Time) bool {
	if w == nil {
		return true
	}
	local := at.In(w.location)
	minute, today := local.Hour()*60+local.Minute(), local.Weekday()
	if w.opens < w.closes {
		return w.opensOn(today) && minute >= w.opens && minute < w.closes
	}
	yesterday := (today + 6) % 7
	return (w.opensOn(today) && minute >= w.opens) || (w.opensOn(yesterday) && minute < w.closes)
}

func (w *Window) opensOn(day time.Weekday) bool {
	return len(w.weekdays) == 0 || slices.Contains(w.weekdays, day)
}

// NextOpen returns the first moment from at on at which the window is open. It tries each minute,
// which is right also where daylight saving time skips or repeats an hour.
func (w *Window) NextOpen(at time.Time) time.Time {
	if w.IsOpen(at) {
		return at
	}
	next := at.Truncate(time.Minute)
	for !w.IsOpen(next) {
		next = next.Add(time.Minute)
	}
	return next.In(w.location)
}

func (w *Window) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s to %s %s", strings.Join(w.Days, ", "), w.From, w.To, w.Zone))
}
