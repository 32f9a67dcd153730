package tend_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

// Start a server, learn that it is ready, and stop its whole tree.
func Example() {
	ctx := context.Background()
	client, err := tend.New(tend.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	started, err := client.Start(ctx, api.StartRequest{
		Spec: api.Spec{
			Name:    "web",
			Command: "echo listening; sleep 300 & wait",
			Ready:   api.Readiness{Pattern: "listening"},
		},
		Wait: api.Seconds(60),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %q\n", started.Woke, started.Output.Text)

	stopped, err := client.Stop(ctx, api.StopRequest{Names: []string{"web"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("gone:", stopped.Stopped[0].Gone)
	// Output:
	// ready: "listening\n"
	// gone: true
}

// What a lease starts ends with the program, even if the program is killed.
func ExampleClient_OpenLease() {
	ctx := context.Background()
	client, err := tend.New(tend.Options{Owner: "release-bot"})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	lease, err := client.OpenLease(ctx, api.LeaseRequest{Grace: api.Seconds(10)})
	if err != nil {
		log.Fatal(err)
	}
	defer lease.Close()

	build, err := lease.Exec(ctx, api.ExecRequest{Command: "echo 'no such target' >&2; exit 2", Wait: api.Seconds(60)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s", build.Process.Exit, build.Stderr)
	lease.Ack(build.Delivery)
	// Output: code 2: no such target
}

// Follow a process's output until it ends.
func ExampleClient_Logs() {
	ctx := context.Background()
	client, err := tend.New(tend.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	if _, err := client.Start(ctx, api.StartRequest{Spec: api.Spec{Name: "count", Args: []string{"seq", "3"}}}); err != nil {
		log.Fatal(err)
	}
	for chunk, err := range client.Logs(ctx, api.LogsRequest{Name: "count", Follow: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(string(chunk.Data))
	}
	// Output:
	// 1
	// 2
	// 3
}
