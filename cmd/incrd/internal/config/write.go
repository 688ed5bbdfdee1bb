package config

import (
	"cmp"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

// Write prints a cluster's configuration, without the generators that every cluster has. The site is no part of it, so
// the same file suits every site.
func Write(w io.Writer, cluster *fsm.Configuration) error {
	root, lists := &yaml.Node{Kind: yaml.MappingNode}, map[op.Section]*yaml.Node{}
	for _, s := range sections {
		lists[s.Section] = &yaml.Node{Kind: yaml.MappingNode}
		root.Content = append(root.Content, word(s.key), lists[s.Section])
	}
	for _, item := range describe(cluster) {
		if list := lists[item.Section]; !item.isBuiltIn() {
			list.Content = append(list.Content, text(item.Name, item.Section == op.Rules), optionsNode(&item))
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(root), encoder.Close())
}

func optionsNode(item *Item) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	if item.Section == op.Tokens {
		node.Style = 0 // a hash fills a line
	}
	for _, option := range item.Options {
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, value := range option.Values {
			switch option.Name {
			case "format", "patterns", "layout":
				list.Content = append(list.Content, text(value, option.Name == "patterns"))
			default:
				list.Content = append(list.Content, word(value))
			}
		}
		if !isList(option.Name) {
			list = list.Content[0]
		}
		node.Content = append(node.Content, word(option.Name), list)
	}
	return node
}

// word is a scalar of incrd's own, which needs no quotes.
func word(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// text is a scalar that a user has chosen. The library quotes it where need be, and writes other bytes as !!binary.
func text(value string, alwaysQuoted bool) *yaml.Node {
	node := word(value)
	if utf8.ValidString(value) {
		node.Tag = "!!str"
		if alwaysQuoted || op.Quote(value) != value {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	return node
}
