export function StartAgent() {
  return (
    <>
      <p>
        Start an agent on each host, with the agents' token in <code>BORESCOPE_AGENT_TOKEN</code>. The first one is{" "}
        <code>agent.token</code>, in the server's data folder.
      </p>
      <pre>sudo -E borescope agent --server {location.origin} --select exe=/path/to/service</pre>
    </>
  );
}
