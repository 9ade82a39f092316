package validate

import (
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

var (
	isScheduleWord = whole(`minutely|hourly|daily|weekly|monthly|yearly|annually|quarterly|semi-?annually`)
	isWeekdays     = whole(`(?i)` + weekdayRange + `(,` + weekdayRange + `)*`)
	calendarStep   = lazy.Regexp(`^(?:\*|(\d+)(?:\.\.(\d+))?)(?:/\d+)?$`)
)

const (
	weekday      = `(mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?)`
	weekdayRange = weekday + `(\.\.` + weekday + `)?`
)

// calendarEvent checks a schedule: [weekdays] [[year-]month-day] [[hour:]minute[:second]] [UTC].
// Proxmox's parser is not part of its Perl source, so the reason given for a refusal is our own.
func calendarEvent(value string) error {
	if !isCalendarEvent(strings.Fields(strings.TrimSuffix(value, " UTC"))) {
		return refuse("invalid calendar event '{}' - unable to parse calendar event\n", value)
	}
	return nil
}

func isCalendarEvent(words []string) bool {
	if len(words) == 0 {
		return false
	}
	if len(words) == 1 && isScheduleWord(words[0]) {
		return true
	}
	for _, isPart := range []func(string) bool{isWeekdays, isDate, isTimeOfDay} {
		if len(words) > 0 && isPart(words[0]) {
			words = words[1:]
		}
	}
	return len(words) == 0
}

func isDate(word string) bool {
	fields := strings.Split(word, "-")
	return within(fields, 12, 31) || within(fields, 2200, 12, 31)
}

func isTimeOfDay(word string) bool {
	fields := strings.Split(word, ":")
	return within(fields, 59) || within(fields, 23, 59) || within(fields, 23, 59, 59)
}

// within reports whether there is one field for each limit, and none names a higher value.
func within(fields []string, limits ...int) bool {
	if len(fields) != len(limits) {
		return false
	}
	for i, field := range fields {
		for step := range strings.SplitSeq(field, ",") {
			match := calendarStep().FindStringSubmatch(step)
			if match == nil || max(atoi(match[1]), atoi(match[2])) > limits[i] {
				return false
			}
		}
	}
	return true
}
