package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

const loginTime = 15 * time.Minute

func loginCommand() *cobra.Command {
	var f clientFlags
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in through a browser, for the commands that call a server",
		Long: `Give the command line the identity that you have in the dashboard, until that
sign-in ends. BORESCOPE_TOKEN, where it is set, is used in its place.`,
		Example: `  borescope login --server https://borescope.example.com
  borescope login --no-browser   # over SSH: open the link elsewhere, and paste its code`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := f.connectAs(func() (string, error) { return "", nil })
			if err != nil {
				return err
			}
			who, err := login(cmd, c, noBrowser)
			if err != nil {
				return f.explain(err)
			}
			if err := saveLogin(f.servers, who.Secret); err != nil {
				return err
			}
			if tokenFromEnv("BORESCOPE_TOKEN") != "" {
				cmd.PrintErrln("BORESCOPE_TOKEN is set, and commands will use that until you unset it.")
			}
			if who.Secret = ""; f.json {
				return printJSON(cmd.OutOrStdout(), who)
			}
			cmd.PrintErrf("Signed in as %s, with the role %s, until %s.\n",
				printable(who.Name), printable(string(who.Role)), who.ExpiresAt.Local().Format(time.DateTime))
			return nil
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print a link to open on another computer, and read the code that it shows")
	return cmd
}

func login(cmd *cobra.Command, c *client.Client, noBrowser bool) (who probes.Caller, err error) {
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), loginTime, fmt.Errorf("nobody signed in within %v", loginTime))
	defer cancel()
	// This finds a wrong --server, and picks a replica, before a browser is sent there.
	if err := c.Do(ctx, http.MethodGet, "/session/provider", nil, nil); err != nil {
		return who, err
	}
	verifier := oauth2.GenerateVerifier()
	link := c.Server() + "/login/command?challenge=" + oauth2.S256ChallengeFromVerifier(verifier)
	redeem := func(code string) (who probes.Caller, err error) {
		err = c.Do(ctx, http.MethodPost, "/session", map[string]string{"code": code, "verifier": verifier}, &who)
		return who, err
	}
	if noBrowser {
		cmd.PrintErrf("Open this link, and paste the code that it shows:\n\n    %s\n\nCode: ", link)
		code, err := readCode(ctx, cmd.InOrStdin())
		if err != nil {
			return who, err
		}
		return redeem(code)
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return who, err
	}
	link += "&port=" + strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	cmd.PrintErrf("Opening this link. If your browser is on another computer, use --no-browser.\n\n    %s\n\n", link)
	browser.Stdout, browser.Stderr = nil, nil
	go func() { _ = browser.OpenURL(link) }() // it may last as long as the browser, and the link is printed
	return awaitBrowser(ctx, l, redeem)
}

func readCode(ctx context.Context, in io.Reader) (string, error) {
	typed := make(chan string, 1)
	go func() { // a read of a terminal cannot be cancelled
		line, _ := bufio.NewReader(io.LimitReader(in, 4096)).ReadString('\n')
		typed <- strings.ToUpper(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case code := <-typed:
		if code == "" {
			return "", errors.New("no code was given")
		}
		return code, nil
	}
}

// awaitBrowser serves on l until a browser brings a code that works. Any page can send one that does not.
func awaitBrowser(ctx context.Context, l net.Listener, redeem func(string) (probes.Caller, error)) (probes.Caller, error) {
	signedIn := make(chan probes.Caller, 1) // a code works once
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		who, err := redeem(r.URL.Query().Get("code"))
		if err != nil {
			http.Error(w, "The command line is not signed in: "+err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, "The command line is signed in. You can close this page.\n")
		select {
		case signedIn <- who:
		default:
		}
	})
	h := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = h.Serve(l) }() // it ends with Shutdown
	defer func() {
		drain, cancel := context.WithTimeout(ctx, time.Second) // a browser opens connections that it never uses
		defer cancel()
		_ = h.Shutdown(drain)
	}()
	select {
	case <-ctx.Done():
		return probes.Caller{}, context.Cause(ctx)
	case who := <-signedIn:
		return who, nil
	}
}

func logoutCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:     "logout",
		Short:   "End the session that login began",
		Example: "  borescope logout --server https://borescope.example.com",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := f.connectAs(func() (string, error) {
				secret, err := savedLogin(f.servers)
				if err == nil && secret == "" {
					err = fmt.Errorf("you are not signed in to %s", f.servers[0])
				}
				return secret, err
			})
			if err != nil {
				return err
			}
			err = c.Do(cmd.Context(), http.MethodDelete, "/session", nil, nil)
			if err != nil && !hasStatus(err, http.StatusUnauthorized) {
				return f.explain(err)
			}
			return forgetLogin(f.servers)
		},
	}
	f.register(cmd.Flags())
	return cmd
}
