package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/incrd/incrd/internal/importer/schema"
)

// Many applications keep counters in a table of their own design. Only its names give such a table
// away, and they do not say whether a value is the last ID or the start of a block. So the import
// reads none of them unasked, but does not pass over them either.

var (
	wordBreak = regexp.MustCompile(`([\p{Ll}\pN])(\p{Lu})`)
	nonWord   = regexp.MustCompile(`[^\pL\pN]+`)

	// These match the words of a name, joined by spaces.
	counterTable = regexp.MustCompile(`\b(seqs?|sequences?|counters?|generators?|hi ?lo|numbering|auto ?numbers?|next ?ids?|alloc|` +
		`(id|uid|key|serial|number|no) ?(gen|ranges?|segments?|blocks?)|(serial|running) (no|numbers?))\b|^ids$`)
	counterColumn = regexp.MustCompile(`^(next|last|latest|cur|curr|current) ?(id|hi|seq|sequence|serial|no|nr|num|number)$|^next ?val(ue)?$|^max ?(id|seq|serial|no)$|` +
		`^(next|last|current) .+ (no|nr|num|number|seq|sequence|serial)$|^(seq|sequence|gen|id|counter) ?(val|value|count|next.*|counter)$|^number next$`)
	// narrowCounterColumn has names that wide tables use for other things.
	narrowCounterColumn = regexp.MustCompile(`^(last|cur|curr|current) ?(val|value)$|^counter$`)
	// counterSetting matches the name in a row of settings.
	counterSetting = regexp.MustCompile(`\b(next|last|latest|current|max)\b.*\b(id|no|nr|num|number|seq|sequence|serial)\b|\b(counter|sequence|seq)$`)

	otherNumber  = regexp.MustCompile(`.+ id$|\b(version|at|time|date|status|flag|deleted|length|size|min|start|order|position)$`)
	likelyKey    = regexp.MustCompile(`(name|key|tag|type|code|table|entity|prefix|kind)$`)
	settingKey   = regexp.MustCompile(`(^| )(name|key)$`)
	settingValue = regexp.MustCompile(`(^| )(val|value)$`)
)

const (
	// maxNarrowColumns and maxCounterColumns bound a table that has little but a key and a value, and one with their bookkeeping.
	maxNarrowColumns  = 6
	maxCounterColumns = 20
)

// words makes nextOrderNo and NEXT_ORDER_NO the same.
func words(name string) string {
	return strings.TrimSpace(strings.ToLower(nonWord.ReplaceAllString(wordBreak.ReplaceAllString(name, "$1 $2"), " ")))
}

// ownColumns leaves out the one that MySQL may have added.
func ownColumns(t *schema.Table) []schema.Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), schema.Column.Hidden)
}

// findColumn returns the name of the first column that passes a test, which also gets that name's words.
func findColumn(t *schema.Table, test func(c schema.Column, words string) bool) string {
	for _, c := range t.Columns {
		if !c.Hidden() && test(c, words(c.Name)) {
			return c.Name
		}
	}
	return ""
}

// suspectColumn returns the column in which a table may hold counters, if there is one.
func suspectColumn(t *schema.Table) string {
	width := len(ownColumns(t))
	named := width <= maxCounterColumns && counterTable.MatchString(words(t.Name.Name))
	mayCount := func(c schema.Column) bool {
		return !c.Generated && (c.Whole() || c.Type == "") && !stepColumns[columnName(c.Name)]
	}
	return cmp.Or(
		findColumn(t, func(c schema.Column, words string) bool {
			says := counterColumn.MatchString(words) || (named || width <= maxNarrowColumns) && narrowCounterColumn.MatchString(words)
			return says && (mayCount(c) || named && !c.Generated)
		}),
		findColumn(t, func(c schema.Column, words string) bool {
			return named && mayCount(c) && words != "id" && !otherNumber.MatchString(words) && !likelyKey.MatchString(words)
		}),
		findColumn(t, func(c schema.Column, words string) bool {
			return width <= 2 && mayCount(c) && !likelyKey.MatchString(words) && (named || words == "seq" && findColumn(t, isTextual) != "")
		}))
}

func isTextual(c schema.Column, _ string) bool { return c.Textual() }

// likelyKeyColumn guesses, for advice only, which column names a table's counters. Spring Batch's unique_key names nothing.
func likelyKeyColumn(t *schema.Table, valueColumn string, rows int) string {
	return cmp.Or(
		findColumn(t, func(c schema.Column, words string) bool {
			return c.Name != valueColumn && likelyKey.MatchString(words) && words != "unique key"
		}),
		findColumn(t, func(c schema.Column, _ string) bool { return c.Name != valueColumn && rows > 1 }))
}

// settingColumns returns the columns of a table of names and values, if it is one.
func settingColumns(t *schema.Table) (key, value string) {
	key = findColumn(t, func(_ schema.Column, words string) bool { return settingKey.MatchString(words) })
	value = findColumn(t, func(c schema.Column, words string) bool {
		return settingValue.MatchString(words) && (c.Whole() || c.Textual() || c.Type == "")
	})
	if key == "" || value == "" || len(ownColumns(t)) > maxNarrowColumns {
		return "", ""
	}
	return key, value
}
