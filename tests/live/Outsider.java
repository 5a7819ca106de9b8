// Another application of HBase, with its own Java client and its own idea of a row key. outsider.py drives it:
// each line of input is a command with tab-separated arguments, and is answered by one line.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.Bytes;

public class Outsider {
    static final int BUCKETS = 20;
    static final byte[] FAMILY = Bytes.toBytes("cf");

    static byte[] key(String id, long seconds) {
        return Bytes.toBytes(String.format("%02d|%d|%s", Math.abs(id.hashCode() % BUCKETS), 9999999999L - seconds, id));
    }

    static byte[] value(String typed) {
        String text = typed.substring(2);
        return switch (typed.charAt(0)) {
            case 'l' -> Bytes.toBytes(Long.parseLong(text));
            case 'd' -> Bytes.toBytes(Double.parseDouble(text));
            case 'b' -> Bytes.toBytes(Boolean.parseBoolean(text));
            default -> Bytes.toBytes(text);
        };
    }

    // A row is named "ID@SECONDS", or by its very key after "=".
    static byte[] row(String name) {
        String[] parts = name.split("@");
        return name.startsWith("=") ? Bytes.toBytes(name.substring(1)) : key(parts[0], Long.parseLong(parts[1]));
    }

    static String create(Admin admin, TableName name, String family) throws Exception {
        byte[][] splits = new byte[3][];
        for (int i = 0; i < splits.length; i++) splits[i] = Bytes.toBytes(String.format("%02d|", 5 * (i + 1)));
        admin.createTable(TableDescriptorBuilder.newBuilder(name)
                              .setColumnFamily(ColumnFamilyDescriptorBuilder.of(family)).build(), splits);
        return "";
    }

    // All that a reader could have changed: the table's descriptor, and every cell with its stamp.
    static String digest(Table table) throws Exception {
        int hash = table.getDescriptor().toString().hashCode();
        for (Result result : table.getScanner(new Scan().setRaw(true).readAllVersions()))
            for (Cell cell : result.rawCells())
                hash = hash * 31 + CellUtil.toString(cell, false).hashCode() + Bytes.hashCode(CellUtil.cloneValue(cell));
        return Integer.toString(hash);
    }

    static String run(Connection connection, List<Row> batch, String[] words) throws Exception {
        TableName name = TableName.valueOf(words[1]);
        try (Admin admin = connection.getAdmin(); Table table = connection.getTable(name)) {
            switch (words[0]) {
                case "create": return create(admin, name, words[2]);
                case "exists": return Boolean.toString(admin.tableExists(name));
                case "digest": return digest(table);
                case "key": return Bytes.toString(row(words[2]));
                case "read":
                    return Bytes.toStringBinary(table.get(new Get(row(words[2]))).getValue(FAMILY, words[3].getBytes()));
                case "drop":
                    admin.disableTable(name);
                    admin.deleteTable(name);
                    return "";
                case "put":
                    long stamp = words[3].isEmpty() ? HConstants.LATEST_TIMESTAMP : Long.parseLong(words[3]);
                    Put put = new Put(row(words[2]), stamp);
                    for (int i = 4; i < words.length; i += 2)
                        put.addColumn(FAMILY, Bytes.toBytes(words[i]), value(words[i + 1]));
                    batch.add(put);
                    return "";
                case "delete":
                    Delete delete = new Delete(row(words[2]));
                    for (int i = 3; i < words.length; i++) delete.addColumns(FAMILY, Bytes.toBytes(words[i]));
                    batch.add(delete);
                    return "";
                case "send":
                    table.batch(batch, new Object[batch.size()]);
                    batch.clear();
                    return "";
                default: throw new IllegalArgumentException(words[0]);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        List<Row> batch = new ArrayList<>();
        try (Connection connection = ConnectionFactory.createConnection()) {
            for (String line; (line = input.readLine()) != null;)
                System.out.println(run(connection, batch, line.split("\t", -1)));
        }
    }
}
