package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/incrd/incrd/client"
)

func Example() {
	// addrs lists the nodes, such as {"10.0.0.1:6379", "10.0.0.2:6379", "10.0.0.3:6379"}.
	c, err := client.New(client.Options{Addrs: addrs})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	orders := c.NewCounter("orders")
	for range 3 {
		id, err := orders.Next(context.Background())
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(id)
	}
	// Output:
	// 1
	// 2
	// 3
}

func ExampleGenerator() {
	c, err := client.New(client.Options{Addrs: addrs})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	// An operator has sent: SNOWFLAKE.CREATE events LAYOUT twitter POOL 0 999
	events := c.NewGenerator("events")
	defer func() { _ = events.Close() }()

	var last int64
	for range 3 {
		id, err := events.Next(context.Background())
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(id > last)
		last = id
	}
	// Output:
	// true
	// true
	// true
}

func ExampleClient_Snowflakes() {
	c, err := client.New(client.Options{Addrs: addrs})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	ids, err := c.Snowflakes(context.Background(), "twitter", 1000)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(ids), ids[0] < ids[999])
	// Output: 1000 true
}

func ExampleClient_UUIDs() {
	c, err := client.New(client.Options{Addrs: addrs})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	ids, err := c.UUIDs(context.Background(), 10)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%d UUIDs of version %c\n", len(ids), ids[0][14])
	// Output: 10 UUIDs of version 7
}
