import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.module.jaxb.JaxbAnnotationModule;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.rest.model.CellSetModel;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Reads the same rows in five ways, which take turns, and checks the answers. tests/bench/hbase runs it.
 *
 * <p>Arguments: the URLs of the gateway, of rowbridge on it and of an embedded rowbridge; rows; seconds for each
 * kind of work. With 0 seconds it only fills the tables, and with tables that are there it only reads them.
 */
public final class HBaseBench {
    private static final String TABLE = "bench_events";
    private static final byte[] FAMILY = Bytes.toBytes("e");
    private static final String JSON = "application/json";
    private static final String PROTOBUF = "application/x-protobuf";
    private static final List<String> TEXTS = List.of("city", "device", "level", "message");
    private static final List<String> NUMBERS = List.of("bytes", "latency", "status", "user");
    private static final int REGIONS = 4;
    private static final int BATCH_ROWS = 2000;
    private static final long TURN_NS = 50_000_000;
    private static final ObjectMapper MAPPER = new ObjectMapper().registerModule(new JaxbAnnotationModule());

    /** Fields by name: strings and longs. */
    private record Row(String key, Map<String, Object> fields) {}

    /** An answer that has arrived whole. It is decoded outside the timing. */
    private interface Answer {
        List<Row> rows() throws IOException;
    }

    private interface Reader {
        Answer read(int[] numbers) throws IOException;
    }

    /** One way to do some work, whose times go in a column of the report. */
    private record Way(String column, Reader reader) {}

    /** HTTP/1.1 on one connection, with one system call to send a request. */
    private static final class Http {
        private final Socket socket;
        private final InputStream in;
        private String location;

        Http(String url) throws IOException {
            socket = new Socket(URI.create(url).getHost(), URI.create(url).getPort());
            socket.setTcpNoDelay(true);
            in = new BufferedInputStream(socket.getInputStream(), 1 << 16);
        }

        private String line() throws IOException {
            StringBuilder line = new StringBuilder();
            for (int c = in.read(); c != '\n'; c = in.read()) {
                if (c < 0) throw new IOException("the server hung up");
                line.append((char) c);
            }
            return line.toString().trim();
        }

        private byte[] chunks() throws IOException {
            ByteArrayOutputStream body = new ByteArrayOutputStream();
            for (int size = Integer.parseInt(line(), 16); size > 0; size = Integer.parseInt(line(), 16)) {
                body.write(in.readNBytes(size));
                line();
            }
            line();
            return body.toByteArray();
        }

        byte[] send(String method, String path, String accept, String body) throws IOException {
            socket.getOutputStream().write((method + " " + path + " HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: " + accept
                    + (body.isEmpty() ? "" : "\r\nContent-Type: " + JSON + "\r\nContent-Length: " + body.length())
                    + "\r\n\r\n" + body).getBytes(StandardCharsets.US_ASCII));
            int status = Integer.parseInt(line().split(" ")[1]);
            int length = 0;
            boolean chunked = false;
            for (String header = line(); !header.isEmpty(); header = line()) {
                String value = header.substring(header.indexOf(':') + 1).trim();
                if (header.startsWith("Content-Length:")) length = Integer.parseInt(value);
                if (header.startsWith("Location:")) location = URI.create(value).getPath();
                chunked |= header.startsWith("Transfer-Encoding:");
            }
            byte[] reply = chunked ? chunks() : in.readNBytes(length);
            if (status >= 300) throw new IOException(method + " " + path + ": " + status + " " + Bytes.toString(reply));
            return reply;
        }
    }

    private static String key(int number) {
        return "event-" + String.valueOf(1_000_000_000 + number).substring(1);
    }

    /** About 250 bytes as JSON. */
    private static Row row(int number) {
        SplittableRandom random = new SplittableRandom(number);
        Map<String, Object> fields = new TreeMap<>();
        for (String name : TEXTS) fields.put(name, name + "-" + random.nextInt(1000));
        for (String name : NUMBERS) fields.put(name, (long) random.nextInt(100_000));
        fields.put("message", random.ints(18, 0, 1 << 24).mapToObj(word -> Integer.toString(word, 36))
                .collect(Collectors.joining(" ")));
        return new Row(key(number), fields);
    }

    private static Object decode(String name, byte[] value) {
        return NUMBERS.contains(name) ? (Object) Bytes.toLong(value) : Bytes.toString(value);
    }

    private static void fillHBase(Connection hbase, int count) throws IOException {
        try (Admin admin = hbase.getAdmin(); Table table = hbase.getTable(TableName.valueOf(TABLE))) {
            admin.createTable(TableDescriptorBuilder.newBuilder(table.getName())
                            .setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY)).build(),
                    IntStream.range(1, REGIONS).mapToObj(i -> Bytes.toBytes(key(count / REGIONS * i)))
                            .toArray(byte[][]::new));
            long anHourAgo = System.currentTimeMillis() - 3_600_000;
            for (int first = 0; first < count; first += BATCH_ROWS) {
                List<Put> puts = new ArrayList<>();
                for (int number = first; number < Math.min(count, first + BATCH_ROWS); number++) {
                    Put put = new Put(Bytes.toBytes(key(number)), anHourAgo);
                    row(number).fields().forEach((name, value) -> put.addColumn(FAMILY, Bytes.toBytes(name),
                            value instanceof Long whole ? Bytes.toBytes(whole) : Bytes.toBytes((String) value)));
                    puts.add(put);
                }
                table.put(puts);
            }
            admin.flush(table.getName());
        }
    }

    private static void create(Http rowbridge, Map<String, Object> settings) throws IOException {
        Map<String, Object> properties = new TreeMap<>();
        row(0).fields().forEach((name, value) -> properties.put(name, Map.of("column", "e:" + name, "type",
                value instanceof Long ? "long" : name.equals("message") ? "text" : "keyword")));
        rowbridge.send("PUT", "/" + TABLE, JSON, MAPPER.writeValueAsString(
                Map.of("settings", settings, "mappings", Map.of("properties", properties))));
    }

    private static void fillEmbedded(Http rowbridge, int count) throws IOException {
        create(rowbridge, Map.of());
        for (int first = 0; first < count; first += BATCH_ROWS) {
            StringBuilder bulk = new StringBuilder();
            for (int number = first; number < Math.min(count, first + BATCH_ROWS); number++) {
                bulk.append("{\"index\":{\"_id\":\"").append(key(number)).append("\"}}\n");
                bulk.append(MAPPER.writeValueAsString(row(number).fields())).append('\n');
            }
            rowbridge.send("POST", "/" + TABLE + "/_bulk", JSON, bulk.toString());
        }
        rowbridge.send("POST", "/" + TABLE + "/_flush", JSON, "");
    }

    /** So that no indexing goes on during the timing. */
    private static void awaitIndex(Http rowbridge, int count) throws IOException {
        byte[] reply = rowbridge.send("GET", "/" + TABLE + "/_count?plan=index&timeout=5m", JSON, "");
        if (MAPPER.readTree(reply).get("count").asInt() != count) throw new IOException(Bytes.toString(reply));
    }

    private static List<Row> rowsOf(CellSetModel cells) {
        return cells.getRows().stream().map(found -> {
            Map<String, Object> fields = new TreeMap<>();
            found.getCells().forEach(cell -> {
                String name = Bytes.toString(cell.getColumn()).substring(2);
                fields.put(name, decode(name, cell.getValue()));
            });
            return new Row(Bytes.toString(found.getKey()), fields);
        }).toList();
    }

    private static Answer gatewayAnswer(String format, byte[] reply) {
        return () -> rowsOf(format.equals(JSON) ? MAPPER.readValue(reply, CellSetModel.class)
                : (CellSetModel) new CellSetModel().getObjectFromMessage(reply));
    }

    private static Answer clientAnswer(Result... results) {
        return () -> Arrays.stream(results).map(result -> {
            Map<String, Object> fields = new TreeMap<>();
            result.getFamilyMap(FAMILY).forEach((name, value) ->
                    fields.put(Bytes.toString(name), decode(Bytes.toString(name), value)));
            return new Row(Bytes.toString(result.getRow()), fields);
        }).toList();
    }

    /** `list` is the reply's member that holds the rows, or null if the reply is one. */
    private static Answer rowbridgeAnswer(byte[] reply, String list) {
        return () -> {
            JsonNode tree = MAPPER.readTree(reply);
            List<Row> rows = new ArrayList<>();
            for (JsonNode found : list == null ? List.of(tree) : tree.get(list)) {
                Map<String, Object> fields = new TreeMap<>();
                found.get(found.has("cells") ? "cells" : "_source").fields().forEachRemaining(field -> fields.put(
                        field.getKey().substring(field.getKey().indexOf(':') + 1),
                        field.getValue().isNumber() ? (Object) field.getValue().asLong() : field.getValue().asText()));
                rows.add(new Row(found.get("_id").asText(), fields));
            }
            return rows;
        };
    }

    private static String joinKeys(int[] numbers, String separator) {
        return Arrays.stream(numbers).mapToObj(HBaseBench::key).collect(Collectors.joining(separator));
    }

    private final Table table;
    private final Map<String, Http> rowbridges = new LinkedHashMap<>();
    private final Http gateway;
    private final int rowCount;
    private final long workNs;
    private final SplittableRandom random = new SplittableRandom(1);

    private HBaseBench(Connection hbase, String[] arguments) throws IOException {
        table = hbase.getTable(TableName.valueOf(TABLE));
        gateway = new Http(arguments[0]);
        rowbridges.put("bridge", new Http(arguments[1]));
        rowbridges.put("embedded", new Http(arguments[2]));
        rowCount = Integer.parseInt(arguments[3]);
        workNs = Long.parseLong(arguments[4]) * 1_000_000_000;
    }

    private List<Way> gets(int count) {
        List<Way> ways = new ArrayList<>();
        for (String format : List.of(JSON, PROTOBUF)) {
            ways.add(new Way(format, numbers -> gatewayAnswer(format, gateway.send("GET",
                    "/" + TABLE + (count == 1 ? "/" : "/multiget?row=") + joinKeys(numbers, "&row="), format, ""))));
        }
        ways.add(new Way("client", numbers -> count == 1
                ? clientAnswer(table.get(new Get(Bytes.toBytes(key(numbers[0])))))
                : clientAnswer(table.get(
                        Arrays.stream(numbers).mapToObj(n -> new Get(Bytes.toBytes(key(n)))).toList()))));
        rowbridges.forEach((name, http) -> ways.add(new Way(name, numbers -> count == 1
                ? rowbridgeAnswer(http.send("GET", "/" + TABLE + "/_doc/" + key(numbers[0]), JSON, ""), null)
                : rowbridgeAnswer(http.send("POST", "/" + TABLE + "/_mget", JSON,
                        "{\"ids\":[\"" + joinKeys(numbers, "\",\"") + "\"]}"), "docs"))));
        return ways;
    }

    private Answer scanByScanner(String format, int first, int count) throws IOException {
        gateway.send("POST", "/" + TABLE + "/scanner", JSON, MAPPER.writeValueAsString(
                Map.of("startRow", Bytes.toBytes(key(first)), "endRow", Bytes.toBytes(key(first + count)),
                        "caching", count + 1)));
        String scanner = gateway.location;
        byte[] reply = gateway.send("GET", scanner + "?n=" + count, format, "");
        gateway.send("DELETE", scanner, JSON, "");
        return gatewayAnswer(format, reply);
    }

    private List<Way> scans(int count) {
        List<Way> ways = new ArrayList<>();
        for (String format : List.of(JSON, PROTOBUF))
            ways.add(new Way(format, numbers -> scanByScanner(format, numbers[0], count)));
        ways.add(new Way(JSON, numbers -> gatewayAnswer(JSON,
                gateway.send("GET", "/" + TABLE + "/*?startrow=" + key(numbers[0]) + "&endrow="
                        + key(numbers[0] + count), JSON, ""))));
        ways.add(new Way("client", numbers -> {
            Scan scan = new Scan().withStartRow(Bytes.toBytes(key(numbers[0])))
                    .withStopRow(Bytes.toBytes(key(numbers[0] + count)));
            try (ResultScanner scanner = table.getScanner(scan)) {
                return clientAnswer(scanner.next(count + 1));
            }
        }));
        rowbridges.forEach((name, http) -> ways.add(new Way(name, numbers -> rowbridgeAnswer(http.send("POST",
                "/" + TABLE + "/_scan", JSON, "{\"start\":\"" + key(numbers[0]) + "\",\"stop\":\""
                        + key(numbers[0] + count) + "\",\"limit\":" + count + "}"), "rows"))));
        return ways;
    }

    /** The last answer of a turn is checked. */
    private void takeTurn(Way way, int count, boolean adjacent, List<Long> times) throws IOException {
        int[] numbers;
        Answer answer;
        long end = System.nanoTime() + TURN_NS;
        do {
            int first = random.nextInt(rowCount - count + 1);
            numbers = (adjacent ? IntStream.range(first, first + count) : random.ints(count, 0, rowCount)).toArray();
            long began = System.nanoTime();
            answer = way.reader().read(numbers);
            times.add(System.nanoTime() - began);
        } while (System.nanoTime() < end);
        if (!answer.rows().equals(Arrays.stream(numbers).mapToObj(HBaseBench::row).toList()))
            throw new IOException(way.column() + " gave wrong rows from " + key(numbers[0]));
    }

    /** Each column's median in milliseconds, by its faster way. The first half of the time is for warming up. */
    private Map<String, Double> time(int count, boolean adjacent) throws IOException {
        Map<Way, List<Long>> times = new LinkedHashMap<>();
        List<Way> ways = adjacent ? scans(count) : gets(count);
        for (int half = 0; half < 2; half++) {
            ways.forEach(way -> times.put(way, new ArrayList<>()));
            for (long end = System.nanoTime() + workNs / 2; System.nanoTime() < end; ) {
                for (Way way : ways) takeTurn(way, count, adjacent, times.get(way));
            }
        }
        Map<String, Double> medians = new TreeMap<>();
        times.forEach((way, all) ->
                medians.merge(way.column(), all.stream().sorted().toList().get(all.size() / 2) / 1e6, Math::min));
        return medians;
    }

    private void report() throws IOException {
        Map<String, Map<String, Double>> results = new LinkedHashMap<>();
        time(1, false); // A JVM is slow to warm up.
        results.put("Get", time(1, false));
        results.put("Get 100 rows", time(100, false));
        results.put("Scan 100 rows", time(100, true));
        results.put("Scan 5,000 rows", time(5000, true));
        System.out.printf("| In front of HBase, %,d rows | rowbridge | Gateway, JSON | Added | Gateway, protobuf "
                + "| Added |%n| --- | ---: | ---: | ---: | ---: | ---: |%n", rowCount);
        results.forEach((work, ms) -> System.out.printf("| %s | %.3f ms | %.3f ms | %+.0f%% | %.3f ms | %+.0f%% |%n",
                work, ms.get("bridge"), ms.get(JSON), 100 * (ms.get("bridge") / ms.get(JSON) - 1),
                ms.get(PROTOBUF), 100 * (ms.get("bridge") / ms.get(PROTOBUF) - 1)));
        System.out.printf("%n| Embedded, %,d rows | rowbridge | Gateway, its faster format | Ratio | Java client "
                + "| Ratio |%n| --- | ---: | ---: | ---: | ---: | ---: |%n", rowCount);
        results.forEach((work, ms) -> {
            double ours = ms.get("embedded");
            double gatewayMs = Math.min(ms.get(JSON), ms.get(PROTOBUF));
            System.out.printf("| %s | %.3f ms | %.3f ms | %.1fx | %.3f ms | %.1fx |%n", work, ours, gatewayMs,
                    gatewayMs / ours, ms.get("client"), ms.get("client") / ours);
        });
    }

    public static void main(String[] arguments) throws IOException {
        try (Connection hbase = ConnectionFactory.createConnection(); Admin admin = hbase.getAdmin()) {
            int count = Integer.parseInt(arguments[3]);
            if (!admin.tableExists(TableName.valueOf(TABLE))) {
                fillHBase(hbase, count);
                create(new Http(arguments[1]), Map.of("hbase", Map.of("table", TABLE, "attach", true)));
                fillEmbedded(new Http(arguments[2]), count);
                awaitIndex(new Http(arguments[1]), count);
                awaitIndex(new Http(arguments[2]), count);
            }
            if (!arguments[4].equals("0")) new HBaseBench(hbase, arguments).report();
        }
    }
}
