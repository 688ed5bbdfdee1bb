package op

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/incrd/incrd/snowflake"
)

// ParseGeneratorSet makes a KindGeneratorSet from the words that follow the name in SNOWFLAKE.CREATE.
func ParseGeneratorSet(name string, words []string) (Op, error) {
	if name == "" || strings.EqualFold(name, "COUNT") {
		return Op{}, Refuse(Invalid, "a generator's name cannot be empty or COUNT")
	}
	options, pool, err := generatorOptions(words)
	if err != nil {
		return Op{}, err
	}
	g, err := snowflake.Parse(options["LAYOUT"])
	if err != nil {
		return Op{}, Refuse(Invalid, err.Error())
	}
	delete(options, "LAYOUT")
	epoch, meant := strings.CutSuffix(options["EPOCH"], "ms")
	if meant {
		options["EPOCH"] = epoch
	}
	fields := map[string]*int64{"UNIT": &g.UnitMs, "EPOCH": &g.EpochMs, "WORKER": &g.Worker}
	for option, value := range options {
		field, ok := fields[option]
		if option == "DATACENTER" {
			return Op{}, Refuse(Invalid, "there is no DATACENTER; it is the high bits of WORKER: with five bits each, "+
				"datacenter 3 and worker 7 are WORKER 103, which is 3 * 32 + 7")
		} else if !ok {
			return Op{}, Refuse(Invalid, fmt.Sprintf("unknown option %s; use LAYOUT, UNIT, EPOCH, WORKER and POOL", option))
		}
		if *field, ok = plainInteger(value); !ok {
			return Op{}, Refuse(Invalid, option+" must be an integer")
		}
	}
	if err := g.Validate(); err != nil {
		return Op{}, Refuse(Invalid, err.Error())
	}
	o := GeneratorSet([]byte(name), g).WithPool(pool)
	if _, named := options["WORKER"]; !named {
		o = o.With(SiteWorker)
	}
	if meant {
		o = o.MeaningItsEpoch()
	}
	return o, nil
}

// generatorOptions returns the options by their upper-case names. POOL has two values, and is returned apart from the rest.
func generatorOptions(words []string) (options map[string]string, pool Pool, err error) {
	const echoBytes = 128
	options = map[string]string{}
	for len(words) > 0 {
		switch name := strings.ToUpper(words[0][:min(len(words[0]), echoBytes)]); {
		case name == "POOL":
			if pool, err = parsePool(words[1:]); err != nil {
				return nil, pool, err
			}
			words = words[3:]
		case len(words) < 2:
			return nil, pool, Refuse(Invalid, fmt.Sprintf("the option %s needs a value", name))
		default:
			options[name], words = words[1], words[2:]
		}
	}
	return options, pool, nil
}

func parsePool(words []string) (Pool, error) {
	if len(words) >= 2 {
		first, firstOK := plainInteger(words[0])
		last, lastOK := plainInteger(words[1])
		if pool := (Pool{First: first, Count: last - first + 1}); firstOK && lastOK && first >= 0 && last >= first && pool.Count > 0 {
			return pool, nil
		}
	}
	return Pool{}, Refuse(Invalid, "POOL needs its first and its last worker, such as POOL 0 999")
}

// plainInteger reads an integer as Redis does: without a plus sign or leading zeros.
func plainInteger(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

// BuiltInGenerators returns the generators that a new cluster without a site has: each preset, and the default.
func BuiltInGenerators() map[string]snowflake.Generator {
	presets := snowflake.Presets()
	presets[DefaultGenerator] = presets["twitter"]
	return presets
}
