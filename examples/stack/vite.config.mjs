export default {
  server: { proxy: { '/api': `http://127.0.0.1:${process.env.TEND_PORT_API}` } },
};
