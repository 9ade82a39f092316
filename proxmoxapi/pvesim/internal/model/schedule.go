package model

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

var scheduleWords = map[string]string{
	"minutely": "*:*", "hourly": "*:0", "daily": "0:0", "weekly": "mon", "monthly": "*-1", "yearly": "1-1", "annually": "1-1",
	"quarterly": "1/3-1", "semiannually": "1,7-1", "semi-annually": "1,7-1",
}

var weekdayName = lazy.Regexp(`[a-z]+`)

// NextEvent returns the first minute after a time that fits a valid calendar
// event, such as "mon..fri 21:00". It is zero if none comes within eight years.
func NextEvent(schedule string, after time.Time) time.Time {
	schedule, utc := strings.CutSuffix(strings.ToLower(schedule), " utc")
	if utc {
		after = after.UTC()
	}
	weekdays, date, clock := "*", []string{"*", "*", "*"}, []string{"0", "0"}
	for word := range strings.FieldsSeq(cmp.Or(scheduleWords[schedule], schedule)) {
		switch {
		case weekdayName().MatchString(word):
			weekdays = weekdayName().ReplaceAllStringFunc(word, func(name string) string {
				return strconv.Itoa(strings.Index("montuewedthufrisatsun", name[:min(3, len(name))]) / 3)
			})
		case strings.Contains(word, "-"):
			date = append(date, strings.Split(word, "-")...)
			if date = date[len(date)-3:]; strings.Count(word, "-") == 1 {
				date[0] = "*"
			}
		case strings.Contains(word, ":"):
			clock = strings.Split(word, ":")
		default:
			clock = []string{"*", word}
		}
	}
	for t, end := after.Truncate(time.Minute).Add(time.Minute), after.AddDate(8, 0, 0); t.Before(end); {
		year, month, day := t.Date()
		switch {
		case !fits(date[0], year, 0) || !fits(date[1], int(month), 1) || !fits(date[2], day, 1) || !fits(weekdays, (int(t.Weekday())+6)%7, 0):
			t = time.Date(year, month, day+1, 0, 0, 0, 0, t.Location())
		case !fits(clock[0], t.Hour(), 0) || !fits(clock[1], t.Minute(), 0):
			t = t.Add(time.Minute)
		default:
			return t
		}
	}
	return time.Time{}
}

// fits reports whether a field such as "1,8..17,*/15" names a value. A star counts from first.
func fits(field string, value, first int) bool {
	for item := range strings.SplitSeq(field, ",") {
		span, stepText, repeats := strings.Cut(item, "/")
		from, to, isRange := strings.Cut(span, "..")
		low, _ := strconv.Atoi(from)
		high, _ := strconv.Atoi(cmp.Or(to, from))
		step, _ := strconv.Atoi(stepText)
		if span == "*" {
			low = first
		}
		if !isRange && (repeats || span == "*") {
			high = value
		}
		if low <= value && value <= high && (value-low)%max(step, 1) == 0 {
			return true
		}
	}
	return false
}
