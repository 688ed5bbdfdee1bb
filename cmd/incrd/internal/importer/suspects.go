package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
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
		`^(next|last|current) .+ (no|nr|num|number|seq|sequence|serial)$|^(seq|sequence|gen|id|counter) ?(val|value|count|next.*|counter)$|^number next$|^increment last id$`)
	// narrowCounterColumn has names that wide tables use for other things.
	narrowCounterColumn = regexp.MustCompile(`^(last|cur|curr|current) ?(val|value)$|^counter$`)
	// namedCounterColumn has names that say enough in a counterTable.
	namedCounterColumn = regexp.MustCompile(`^(val|value|current)$|^(next|last|cur|curr|current) (.+ )?(id|val|value)$`)
	// counterSetting matches the name in a row of settings.
	counterSetting = regexp.MustCompile(`\b(next|last|latest|current|max)\b.*\b(id|dbid|no|nr|num|number|seq|sequence|serial)\b|\b(counter|sequence|seq)$`)

	otherNumber  = regexp.MustCompile(`.+ id$|\b(min|max|start|init|initial)\b|\b(version|at|time|date|status|flag|deleted|length|size|order|position)$`)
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

// ownColumns leaves out the hidden primary key that MySQL may have added.
func ownColumns(t *schema.Table) []schema.Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), schema.Column.Hidden)
}

// findColumns returns the names of the columns that pass a test, which also gets each name's words.
func findColumns(t *schema.Table, test func(c schema.Column, words string) bool) (names []string) {
	for _, c := range ownColumns(t) {
		if test(c, words(c.Name)) {
			names = append(names, c.Name)
		}
	}
	return names
}

func findColumn(t *schema.Table, test func(c schema.Column, words string) bool) string {
	return cmp.Or(findColumns(t, test)...)
}

func isCounterTable(t *schema.Table) bool {
	return len(ownColumns(t)) <= maxCounterColumns && counterTable.MatchString(words(t.Name.Name))
}

func mayCount(c schema.Column) bool {
	return !c.Generated && (c.Whole() || c.Type == "") && !stepColumns[columnName(c.Name)]
}

// tellingColumns returns the columns whose own names suggest a counter.
func tellingColumns(t *schema.Table) []string {
	named, width := isCounterTable(t), len(ownColumns(t))
	return findColumns(t, func(c schema.Column, words string) bool {
		switch {
		case counterColumn.MatchString(words), named && namedCounterColumn.MatchString(words):
			// As text, a longer name is more likely that of a phone number or the like.
			short := strings.Count(words, " ") < 2 || strings.HasPrefix(words, "increment")
			return mayCount(c) || !c.Generated && (named || c.Textual() && short)
		case words == "seq" || words == "current":
			return mayCount(c) && width == 2 && findColumn(t, isTextual) != ""
		}
		return mayCount(c) && (named || width <= maxNarrowColumns) && narrowCounterColumn.MatchString(words)
	})
}

// suspectColumns returns the columns that may contain counters. If only the table's name suggests counters, the result
// is the likeliest column.
func suspectColumns(t *schema.Table) []string {
	if telling := tellingColumns(t); telling != nil || !isCounterTable(t) {
		return telling
	}
	numbers := findColumns(t, func(c schema.Column, words string) bool { return mayCount(c) && !likelyKey.MatchString(words) })
	i := slices.IndexFunc(numbers, func(name string) bool { return words(name) != "id" && !otherNumber.MatchString(words(name)) })
	if i < 0 && (numbers == nil || slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Generated && !c.Hidden() })) {
		return nil // Its auto-increment is its counter.
	}
	return []string{numbers[max(i, 0)]}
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
	// With an ID of its own and one of an owner, it has the attributes of other rows.
	ids := findColumns(t, func(_ schema.Column, words string) bool { return words == "id" || strings.HasSuffix(words, " id") })
	if key == "" || value == "" || len(ids) > 1 || len(ownColumns(t)) > maxNarrowColumns {
		return "", ""
	}
	return key, value
}
