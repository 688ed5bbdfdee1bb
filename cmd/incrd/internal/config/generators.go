package config

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/snowflake"
)

var presets, builtIn = snowflake.Presets(), op.BuiltInGenerators()

// layoutOf returns the preset that a generator has the layout, unit and epoch of, or else the layout's fields.
func layoutOf(g snowflake.Generator) string {
	g.Worker = g.MaxWorker()
	for _, name := range slices.Sorted(maps.Keys(presets)) {
		if presets[name] == g {
			return name
		}
	}
	return g.String()
}

// generatorItem leaves out the site's own worker, so that one file suits every site.
func generatorItem(g *op.Generator, home site.Site) Item {
	item := Item{Subject: op.Subject{Section: op.Generators, Name: g.Name}}
	layout := layoutOf(g.Generator)
	item.add("layout", layout)
	implied, _ := snowflake.Parse(layout) // the text is a valid layout's own
	if g.UnitMs != implied.UnitMs {
		item.add("unit", decimal(g.UnitMs))
	}
	if fsm.LooksLikeSeconds(g.EpochMs) {
		item.add("epoch", decimal(g.EpochMs)+"ms")
	} else if g.EpochMs != implied.EpochMs {
		item.add("epoch", decimal(g.EpochMs))
	}
	if g.Worker != home.Worker(g.MaxWorker()) {
		item.add("worker", decimal(g.Worker))
	}
	if g.Pool.Count > 0 {
		item.add("pool", decimal(g.Pool.First), decimal(g.Pool.Last()))
	}
	return item
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// builtInItem returns a subject as a new cluster has it, or nil if a new cluster lacks it.
func builtInItem(subject op.Subject) *Item {
	settings, ok := builtIn[subject.Name]
	if !ok || subject.Section != op.Generators {
		return nil
	}
	return new(generatorItem(&op.Generator{Name: subject.Name, Generator: settings}, site.None))
}

// isBuiltIn reports whether an item is as every new cluster has it.
func (it *Item) isBuiltIn() bool {
	original := builtInItem(it.Subject)
	return original != nil && len(Difference{Before: original, After: it}.options()) == 0
}

func generatorOp(item *Item) (op.Op, error) {
	var words []string
	for _, option := range item.Options {
		if option.Name == "pool" && len(option.Values) != 2 {
			return op.Op{}, errors.New("pool needs its first and its last worker, such as [0, 999]")
		}
		words = append(append(words, option.Name), option.Values...)
	}
	return op.ParseGeneratorSet(item.Name, words)
}

func normalizeGenerator(written *Item, home site.Site) (Item, error) {
	o, err := generatorOp(written)
	if err != nil {
		return Item{}, written.mistake(written.Line, err)
	}
	g := op.Generator{Name: written.Name}
	var epochIsMeant bool
	g.Generator, g.Pool, epochIsMeant = o.NewGenerator()
	if fsm.LooksLikeSeconds(g.EpochMs) && !epochIsMeant {
		return Item{}, written.mistake(written.Line, fsm.RefuseSeconds(g.EpochMs))
	}
	if o.Has(op.SiteWorker) {
		g.Worker = home.Worker(g.MaxWorker())
	}
	return generatorItem(&g, home), nil
}

func editGenerator(edits *op.Edits, d Difference) error {
	if d.After == nil {
		edits.DeletedGenerators = append(edits.DeletedGenerators, d.Name)
		return nil
	}
	o, err := generatorOp(d.After)
	edits.Generators = append(edits.Generators, o)
	return err
}
