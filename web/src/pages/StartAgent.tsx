import { caller } from "../api/client";

const isLoopback = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);

/** How to add a host. It takes a token that only an admin has. */
export function StartAgent() {
  const isAdmin = caller.value?.role === "admin";
  return (
    <>
      <p>
        {isAdmin ? "Start" : "An admin can start"} an agent on each host, with an agent's token in{" "}
        <code>BORESCOPE_AGENT_TOKEN</code>.{" "}
        {isAdmin && (
          <>
            Unless the server was given one, it keeps the first in <code>agent.token</code>, in its data folder.
          </>
        )}
      </p>
      <pre>sudo -E borescope agent --server {location.origin} --select exe=/path/to/service</pre>
      {isLoopback && <p>From another host, put in an address at which it reaches this server.</p>}
    </>
  );
}

/** The services and namespaces that the token is limited to, in words, if it is limited. */
export function tokenServices(): string | undefined {
  const [services, namespaces] = [caller.value?.services, caller.value?.namespaces].map((names) => names?.join(" or "));
  return namespaces ? `${services ?? "a service"} in ${namespaces}` : services;
}
